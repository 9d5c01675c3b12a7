#pragma once

// Converts test variants into cases, in one site partition.

#include <unordered_map>

#include "build_planner.h"

namespace slurm_rt {

class VariantPlanner {
 public:
  VariantPlanner(const PlanRequest& request, const ClusterSnapshot& cluster, PlacementResolver& placement,
                 PlanBuilder& builder, BuildPlanner& build_planner);

  // Returns whether `variant` applies to any node of the site partition. Both masks are indexed by NodeId.
  // `is_rerun_node` is empty unless a rerun limits the variant to certain nodes.
  bool add_variant(const Variant& variant, const std::vector<bool>& is_allowed, const std::vector<bool>& is_rerun_node);

 private:
  // The cases of a test that another test depends on.
  struct DependencyCases {
    CaseIds all;
    std::unordered_map<NodeId, CaseIds> by_node;
  };

  struct PlannedTask {
    TaskId task_id;
    CaseIds build_case_ids;  // dependencies of each case of the task
  };

  [[nodiscard]] bool is_requested(NodeId id) const { return is_rerun_node_.empty() || is_rerun_node_[id]; }
  [[nodiscard]] std::uint32_t get_type_index(NodeId id) const { return cluster_.nodes[id].type_index; }

  // The three placement modes: on every node of `group`; in one job; in one job that takes every node in a state.
  void place_distributed(const Variant& variant, const PlacementGroup& group);
  void place_once(const Variant& variant, const PlacementGroup& group);
  void place_flexible(const Variant& variant, PlacementGroup group);

  // Adds one decided case with no nodes.
  void decide_once(const Variant& variant, Attempt attempt);
  // Adds a decided case for each of `nodes`. If `attempt` is null, each is untested with its `unavailable_reason`.
  void decide_per_node(const Variant& variant, const SelectedNodes& nodes, const std::optional<Attempt>& attempt);

  // Adds the task of group.test, and its builds for the node type `type_index`.
  PlannedTask add_task(const Variant& variant, const PlacementGroup& group, const JobShape& shape,
                       std::uint32_t type_index);
  // Adds one case for each repeat. `nodes` is empty if Slurm chooses them.
  void add_cases(const Variant& variant, const PlannedTask& task, const NodeIds& nodes);
  // Records the variant's cases, which start at `first_case_id`, if another variant depends on it.
  void record_dependency_cases(const Variant& variant, CaseId first_case_id);

  const PlanRequest& request_;
  const ClusterSnapshot& cluster_;
  PlacementResolver& placement_;
  PlanBuilder& builder_;
  BuildPlanner& build_planner_;
  std::map<std::string, DependencyCases> dependency_cases_;  // by each test name or label in a `depends_on`
  std::vector<bool> is_rerun_node_;
};

}  // namespace slurm_rt
