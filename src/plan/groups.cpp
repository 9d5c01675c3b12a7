#include "slurm_rt/plan/groups.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/plan/geometry.h"

namespace slurm_rt {

void resize_job(JobOptions& options, unsigned node_count, const NodeType& node_type) {
  if (options.has_option("ntasks")) {
    JobOptions original_options = options;
    const Geometry original = resolve_geometry(original_options, node_type, {});
    if (!options.has_option("ntasks-per-node"))
      options.set_option("ntasks-per-node", std::to_string((original.tasks + original.nodes - 1) / original.nodes));
    options.values.erase("ntasks");
  }
  options.set_option("nodes", std::to_string(node_count));
}

std::vector<NodeIds> make_all_pairs(const NodeIds& nodes) {
  constexpr std::size_t kMaxNodeCount = 256;
  if (nodes.size() > kMaxNodeCount) {
    throw UsageError("--all-pairs takes at most {} nodes, not {}; select fewer with -w or --sample, or use --group 2",
                     kMaxNodeCount, nodes.size());
  }
  // The circle method: the last slot is fixed, and the others rotate. For an odd node count the last slot is empty.
  const std::size_t slot_count = nodes.size() + nodes.size() % 2;
  std::vector<NodeIds> pairs;
  for (std::size_t round = 0; round + 1 < slot_count; ++round) {
    const std::size_t last_slot = slot_count - 1;
    for (std::size_t offset = 0; offset < slot_count / 2; ++offset) {
      const std::size_t a = (round + offset) % last_slot;
      const std::size_t b = offset == 0 ? last_slot : (round + last_slot - offset) % last_slot;
      if (b < nodes.size()) pairs.push_back({std::min(nodes[a], nodes[b]), std::max(nodes[a], nodes[b])});
    }
  }
  return pairs;
}

}  // namespace slurm_rt
