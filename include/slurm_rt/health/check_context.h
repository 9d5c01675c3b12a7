// The node, phase and job for which checks run.
#pragma once

#include <sys/types.h>

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/health/check_result.h"

namespace slurm_rt::health {

struct CheckContext {
  std::string node;  // Slurm's name for this host
  std::string host;
  HookPhase phase = HookPhase::periodic;
  std::optional<uid_t> job_uid;
  std::optional<std::vector<unsigned>> job_gpus;  // GPU indices; nullopt selects all GPUs
  Environment environment;                        // the complete environment of a `command` check
  std::string root;                               // the prefix of /proc and /sys; empty except in tests
};

// Copies from `environment` only the variables that slurmd sets, after validating their format. Throws UsageError if
// the node name is invalid.
CheckContext make_check_context(const Environment& environment, HookPhase phase, const std::string& slurm_conf);

}  // namespace slurm_rt::health
