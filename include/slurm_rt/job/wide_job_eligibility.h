#pragma once

// Decides which tests can run in a wide job.

#include "slurm_rt/plan/job_packer.h"

namespace slurm_rt {

// Returns a packer that excludes a test from wide jobs if its commands, scripts or builds contain srun, mpirun or
// mpiexec. SLURM_JOB_ID also excludes it, unless `settings.nodes_per_job` is set. `plan` must outlive the packer.
JobPacker make_job_packer(const Plan& plan, const RunSettings& settings);

}  // namespace slurm_rt
