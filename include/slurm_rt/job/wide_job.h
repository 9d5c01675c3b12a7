#pragma once

// Builds the batch script of a wide job, which runs one case sequence on each of its nodes.

#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {

// Returns the srun options for one task on each of `node_count` nodes. A failure on one node does not end other tasks.
Strings make_wide_step_options(std::size_t node_count);

// Returns a batch script that runs `script`, a path relative to `directory`, on each of `nodes`. Its step requests
// `gres` unless that is empty. Throws SystemError.
std::string make_wide_job_script(const RunDirectory& directory, const std::string& script, const Strings& nodes,
                                 const std::string& gres);

}  // namespace slurm_rt
