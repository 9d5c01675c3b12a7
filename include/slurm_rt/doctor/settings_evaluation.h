#pragma once

// Pure functions that convert a controller's replies and settings to findings.

#include "slurm_rt/doctor/doctor.h"
#include "slurm_rt/slurm/setup.h"

namespace slurm_rt::doctor {

// For a controller that did not return its settings.
Finding evaluate_failed_ping(const PingResult& ping, const std::string& library_release);
Finding evaluate_release(const SlurmSettings& settings, const std::string& library_release);
// `node_count` is the number of selected nodes that can run a job.
Findings evaluate_limits(const SlurmSettings& settings, const AccountLimits& account_limits, std::size_t node_count);
Finding evaluate_drain_permission(const SlurmSettings& settings, const AccountLimits& account_limits, uid_t user_id);

}  // namespace slurm_rt::doctor
