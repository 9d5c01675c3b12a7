// Identifies the processes of health check runs. The `process` check ignores them, because their command lines contain
// the names that checks search for.
#pragma once

#include "slurm_rt/health/process_table.h"

namespace slurm_rt::health {

// Returns true if `process` is this or another run of the checks, a descendant of one, or a wrapper around one. A
// process that only started a run, such as slurmd, is not. Must be called in a worker process.
bool is_health_run_process(const KernelFiles& kernel_files, Process& process);

}  // namespace slurm_rt::health
