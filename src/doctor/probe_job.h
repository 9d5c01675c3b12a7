#pragma once

// The probe job checks what only a compute node can: that it sees the run directory, can launch a step, and has a
// working hook.

#include "slurm_rt/doctor/hook_installation.h"
#include "slurm_rt/plan/targets.h"

namespace slurm_rt::doctor {

// Runs the job on one node of each site partition in turn, and removes its run directory. Stops after a failed launch,
// since each one can drain a node.
Findings run_probe_jobs(const DoctorRequest& request, const Site& site, const ClusterTarget& target,
                        const ClusterSnapshot& cluster, const HookInstallation& installation);

}  // namespace slurm_rt::doctor
