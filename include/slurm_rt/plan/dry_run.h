#pragma once

// Simulates job submission, for --dry-run.

#include "slurm_rt/plan/job_packer.h"

namespace slurm_rt {

// Adds to `run` the jobs that would be submitted to the cluster if every case passed, each with its wave number.
void simulate_submissions(RunState& run, std::uint32_t cluster_index, JobPacker packer);

}  // namespace slurm_rt
