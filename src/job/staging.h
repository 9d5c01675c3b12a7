#pragma once

// Copies and links a task's files into the run directory.

#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {

// Returns the directory of the srun replacement, which is first in the PATH of a local task.
fs::path get_local_bin_directory(const RunDirectory& run_directory);

// Returns whether `directory` has too many files or bytes to keep a copy of it for each case.
bool is_large_stage(const fs::path& directory);

// Creates the directory of task `id`, unless it needs none or it exists. A build runs in that directory, and each case
// of a test in a copy of it. Throws SystemError.
void stage_task(const RunDirectory& run_directory, std::uint32_t cluster, const Plan& plan, TaskId id);

}  // namespace slurm_rt
