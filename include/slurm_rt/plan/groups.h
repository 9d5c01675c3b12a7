#pragma once

// Node groups for --group and --all-pairs.

#include "slurm_rt/model/job_options.h"
#include "slurm_rt/model/node.h"

namespace slurm_rt {

// Sets the job's size to `node_count` nodes, and preserves its number of tasks per node.
void resize_job(JobOptions& options, unsigned node_count, const NodeType& node_type);

// Returns every pair of `nodes` once, in round-robin order: the pairs of one round are disjoint. Throws UsageError for
// more than 256 nodes.
std::vector<NodeIds> make_all_pairs(const NodeIds& nodes);

}  // namespace slurm_rt
