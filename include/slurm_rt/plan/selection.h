#pragma once

// Selects the nodes of a cluster that match job options and a state filter, and records why each other is excluded.

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/error_code.h"
#include "slurm_rt/model/job_options.h"
#include "slurm_rt/model/state_filter.h"

namespace slurm_rt {

// Returns why the state of `node` prevents it from running our jobs, with Slurm's reason; null if it is available.
std::optional<std::string> get_unavailable_reason(const Node& node, bool in_named_reservation, bool wake);

// Returns whether an available node in `state` can start a job immediately.
bool is_idle(NodeState state);
// Like is_idle(), but false for a node that is powered down or not responding, which would delay a wide job.
bool is_awake_and_idle(NodeState state);

// Returns a message for each node type that names a requested feature or GRES that it lacks; empty if it has them all.
Strings get_missing_resources_by_type(const ClusterSnapshot& cluster, const JobOptions& options);

struct SelectedNode {
  NodeId id = 0;
  const Partition* partition = nullptr;  // the partition to submit to; points into the snapshot
  Readiness readiness = Readiness::now;
  std::string unavailable_reason;  // set if `readiness` is `never`
};

struct NodeSelection {
  std::vector<SelectedNode> nodes;             // by ascending id
  Strings exclusion_reasons;                   // by NodeId; empty for a selected node
  std::vector<ExclusionCode> exclusion_codes;  // by NodeId; `none` for a selected node

  void resize(std::size_t node_count) {
    exclusion_reasons.resize(node_count);
    exclusion_codes.resize(node_count);
  }
  [[nodiscard]] bool is_excluded(NodeId id) const { return exclusion_codes[id] != ExclusionCode::none; }
  // Keeps the first exclusion of each node.
  void exclude(NodeId id, Exclusion exclusion);
};

// Selects the nodes that a job with `options` can be submitted to, and whose state matches `states`. Throws UsageError
// if `options` name no partition and the cluster has no default.
NodeSelection select_nodes(const ClusterSnapshot& cluster, const JobOptions& options, const StateFilter& states,
                           bool wake);

// Adds the nodes of `other` to `selection`. For a node that both exclude, prefers any reason to `other_partition`.
void merge_selection(NodeSelection& selection, const NodeSelection& other);

}  // namespace slurm_rt
