#pragma once

// The unprivileged account that the worker runs as.

#include <sys/types.h>

#include <string>

namespace slurm_rt::service {

struct UnixUser {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home_directory;
};

// Throws UsageError if `name` does not exist or has uid 0.
UnixUser find_account(const std::string& name);

}  // namespace slurm_rt::service
