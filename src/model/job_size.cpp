#include "slurm_rt/model/job_size.h"

#include "slurm_rt/base/error.h"

namespace slurm_rt {

std::optional<std::int64_t> get_requested_node_count(const JobOptions& options) {
  const auto nodes = options.get_number("nodes");
  const auto tasks = options.get_number("ntasks");
  const auto per_node = options.get_number("ntasks-per-node");
  if (!tasks) return nodes.value_or(1);
  if (per_node && nodes && *nodes != divide_rounding_up(*tasks, *per_node)) {
    throw UsageError("{} tasks at {} per node require {} nodes, not {}; remove one of the three", *tasks, *per_node,
                     divide_rounding_up(*tasks, *per_node), *nodes);
  }
  if (nodes && *nodes > *tasks) throw UsageError("{} tasks cannot use {} nodes; remove one of the two", *tasks, *nodes);
  if (per_node) return divide_rounding_up(*tasks, *per_node);
  return !nodes && options.has_option("overcommit") ? 1 : nodes;
}

}  // namespace slurm_rt
