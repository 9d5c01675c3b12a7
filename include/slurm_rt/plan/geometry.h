#pragma once

// Computes the node, task and CPU counts of a job.

#include <expected>

#include "slurm_rt/model/plan.h"
#include "slurm_rt/model/site.h"

namespace slurm_rt {

// Returns the size of a job on nodes of `node_type`. Sets "nodes" in `options`, and every option that follows from the
// others or from the rules of `partition`. Throws UsageError if the sizes conflict or `partition` does not allow them.
Geometry resolve_geometry(JobOptions& options, const NodeType& node_type, const SitePartition& partition);

// Fails with a message if `node_type` has too few CPUs or too little memory for a job. `options` and `geometry` are
// the results of resolve_geometry().
std::expected<void, std::string> check_job_fits(const JobOptions& options, const Geometry& geometry,
                                                const NodeType& node_type);

// Returns sorted groups of `group_size` nodes that cover `nodes`. They are disjoint, except that the last group is
// completed with nodes of the previous one. Requires nodes.size() >= group_size.
std::vector<NodeIds> cover_with_groups(const NodeIds& nodes, unsigned group_size);

}  // namespace slurm_rt
