#pragma once

// Keeps a copy of the last valid health file, so that an invalid edit does not disable the checks.

#include "log.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/health/health_config.h"

namespace slurm_rt::health {

struct LoadedConfig {
  HealthConfig config;
  bool is_fallback = false;
};

// Loads `file`, and saves a copy in the first writable one of `keep_directories`. If `file` is missing, invalid or
// writable by other users, logs that and loads the copy. Throws UsageError if there is no copy.
LoadedConfig load_config_with_fallback(const fs::path& file, const Strings& keep_directories, Log& log);

}  // namespace slurm_rt::health
