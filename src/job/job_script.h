#pragma once

// Generates the text and the environment of a job script.

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {

// Returns a shell line that assigns each JobScriptExitStatus to its RT_EXIT_* variable.
std::string format_exit_status_variables();

// Returns the script that runs `cases`. It names no node, so it is the same for all nodes with the same tasks.
std::string make_job_script(const RunDirectory& directory, std::uint32_t cluster, const Plan& plan,
                            const CaseIds& cases, const JobOptions& options);

// Returns `caller_environment` without Slurm's variables, or the subset that `shape.clean_env` or --export selects.
Environment make_job_environment(const Environment& caller_environment, const JobShape& shape);

}  // namespace slurm_rt
