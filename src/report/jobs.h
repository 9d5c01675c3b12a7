#pragma once

// Properties of jobs and tasks that several reports show.

#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

// Returns whether Slurm accepted `job`, or in a dry run, whether it would be submitted.
bool is_slurm_job(const RunState& run, const ClusterState& cluster, const Job& job);

// Returns the nodes that a job is pinned to, or else those that it ran on.
NodeIds get_job_nodes(const ClusterState& cluster, std::uint32_t job_index);

// Returns the total size of all of the job's sequences.
Geometry get_job_size(const Plan& plan, const Job& job);

// Returns "test", "build" or "fetch".
std::string_view get_role_name(Task::Role role);

}  // namespace slurm_rt
