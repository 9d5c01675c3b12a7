#pragma once

// Confirms failures within one execution, on a node that cannot store its failure counts.

#include "slurm_rt/health/run_checks.h"
#include "slurm_rt/hook/check_history.h"

namespace slurm_rt::health {

// Repeats the failed checks of `run` until a drain is due, none fails or `settings.deadline` is near. Puts their latest
// results in `run`, and returns the consecutive failure count of each check that still fails.
std::map<std::string, int> retry_failed_checks(CheckRun& run, const HealthConfig& config, const CheckContext& context,
                                               const CheckRunSettings& settings);

}  // namespace slurm_rt::health
