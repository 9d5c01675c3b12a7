#include "slurm_rt/base/users.h"

#include <grp.h>
#include <pwd.h>

#include <array>
#include <map>

namespace slurm_rt {

std::string get_user_name(unsigned uid) {
  thread_local std::map<unsigned, std::string> name_by_uid = {{0, "root"}};
  auto [name, is_new] = name_by_uid.try_emplace(uid);
  if (is_new) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16384> buffer{};
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
    name->second = found != nullptr ? found->pw_name : std::to_string(uid);
  }
  return name->second;
}

std::string get_group_name(unsigned gid) {
  const group* found = getgrgid(gid);
  return found != nullptr ? found->gr_name : std::to_string(gid);
}

}  // namespace slurm_rt
