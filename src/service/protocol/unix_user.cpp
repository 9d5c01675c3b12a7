#include "slurm_rt/service/protocol/unix_user.h"

#include <pwd.h>

#include <array>

#include "slurm_rt/base/error.h"

namespace slurm_rt::service {

UnixUser find_account(const std::string& name) {
  passwd storage{};
  passwd* entry = nullptr;
  std::array<char, 16384> buffer{};
  getpwnam_r(name.c_str(), &storage, buffer.data(), buffer.size(), &entry);
  if (entry == nullptr) throw UsageError("there is no user '{}'; create the account, here and on the nodes", name);
  if (entry->pw_uid == 0) throw UsageError("the user '{}' is root; name an account with no privileges", name);
  return {.name = name, .uid = entry->pw_uid, .gid = entry->pw_gid, .home_directory = entry->pw_dir};
}

}  // namespace slurm_rt::service
