#include "group_fault_analysis.h"

#include <algorithm>

namespace slurm_rt {

std::map<TaskId, GroupFaultAnalysis> GroupFaultAnalysis::analyze_failed_tasks(const ClusterState& cluster,
                                                                              const std::vector<CaseResult>& results) {
  std::map<TaskId, CaseIds> cases;
  std::map<TaskId, GroupFaultAnalysis> analyses;
  for (CaseId id = 0; id < results.size(); ++id) {
    if (cluster.get_case_nodes(id).size() < 2 || cluster.plan.get_case_task(id).role != Task::Role::test) continue;
    const TaskId task = cluster.plan.cases[id].task_id;
    cases[task].push_back(id);
    if (results[id].status == Status::fail) analyses.try_emplace(task);
  }
  for (auto& [task, analysis] : analyses) {
    analysis.count_group_results(cluster, results, cases[task]);
    analysis.find_faulty_nodes();
  }
  return analyses;
}

void GroupFaultAnalysis::count_group_results(const ClusterState& cluster, const std::vector<CaseResult>& results,
                                             const CaseIds& cases) {
  // If groups fail a comparison, a pass that skipped the same comparison does not count as a pass.
  bool has_peer_outlier = false;
  bool has_history_outlier = false;
  for (const CaseId id : cases) {
    if (results[id].outlier_metrics.empty()) continue;
    has_peer_outlier = has_peer_outlier || !results[id].peer_comparison_skipped;
    has_history_outlier = has_history_outlier || !results[id].history_comparison_skipped;
  }
  // The planner's first group for a task has the node type that the task's build is for.
  const Plan& plan = cluster.plan;
  const auto has_other_type = [&, build_type = plan.nodes[cluster.get_case_nodes(cases[0])[0]].type_index](
                                  NodeId node) { return plan.nodes[node].type_index != build_type; };
  for (const CaseId id : cases) {
    const CaseResult& result = results[id];
    const NodeIds& group = cluster.get_case_nodes(id);
    GroupResultCounts& counts = groups_[group];
    ++counts.case_count;
    counts.has_mismatched_build = !plan.get_case_task(id).inputs.empty() && std::ranges::any_of(group, has_other_type);
    const bool lacks_comparison = (has_peer_outlier && result.peer_comparison_skipped) ||
                                  (has_history_outlier && result.history_comparison_skipped);
    if (result.status == Status::pass && !result.is_inconclusive && !lacks_comparison) {
      ++counts.pass_count;
      last_passing_round_ = std::max(last_passing_round_, plan.cases[id].round);
      passed_nodes_.insert(group.begin(), group.end());
    } else if (result.status == Status::fail) {
      if (counts.failure_count++ == 0) {
        counts.first_failed_case_id = id;
        counts.first_failed_round = plan.cases[id].round;
      }
      for (const NodeId node : result.deciding_attempt->faulty_nodes) {
        counts.has_dead_node = true;
        dead_nodes_.insert(node);
        failing_case_by_node_.try_emplace(node, id);
      }
    }
  }
  for (const NodeId node : dead_nodes_) passed_nodes_.erase(node);
}

void GroupFaultAnalysis::find_faulty_nodes() {
  const auto has_no_pass = [&](NodeId node) { return !passed_nodes_.contains(node); };
  // Intersects the entry of `node` with `group`, and returns its new size.
  const auto intersect_members = [](std::map<NodeId, NodeIds>& members_by_node, NodeId node, const NodeIds& group) {
    NodeIds& members = members_by_node.try_emplace(node, group).first->second;
    std::erase_if(members, [&](NodeId other) { return !std::ranges::binary_search(group, other); });
    return members.size();
  };
  std::map<NodeId, NodeIds> members_with_control;
  for (const auto& [group, counts] : groups_) {
    if (counts.failure_count == 0 || counts.has_dead_node || counts.has_mismatched_build) continue;
    if (std::ranges::count_if(group, has_no_pass) != 1) continue;
    const NodeId node = *std::ranges::find_if(group, has_no_pass);
    intersect_members(common_members_, node, group);
    if (last_passing_round_ >= std::max(1U, counts.first_failed_round) &&
        intersect_members(members_with_control, node, group) == 1)
      failing_case_by_node_.try_emplace(node, counts.first_failed_case_id);
  }
}

const NodeIds& GroupFaultAnalysis::get_common_members(NodeId node) const {
  static const NodeIds none;
  const auto found = common_members_.find(node);
  return found != common_members_.end() ? found->second : none;
}

bool GroupFaultAnalysis::fails_only_together(const NodeIds& group) const {
  return groups_.at(group).failure_count > 0 &&
         std::ranges::all_of(group, [&](NodeId node) { return passed_nodes_.contains(node); });
}

bool GroupFaultAnalysis::is_link(const NodeIds& group) const {
  const GroupResultCounts& counts = groups_.at(group);
  return counts.failure_count >= 2 && counts.pass_count == 0 && fails_only_together(group);
}

NodeResult GroupFaultAnalysis::get_node_result(CaseId id, const NodeIds& group, NodeId node) const {
  if (const auto faulty = failing_case_by_node_.find(node); faulty != failing_case_by_node_.end()) {
    if (faulty->second != id) return {Verdict::pass};  // its failing case determines its verdict
    return {Verdict::fail,
            dead_nodes_.contains(node) ? "" : "; it fails with each of its partners, which pass without it"};
  }
  if (!passed_nodes_.contains(node)) {
    if (groups_.at(group).has_dead_node) return {Verdict::untested};
    if (groups_.at(group).has_mismatched_build)
      return {Verdict::suspect, "; its group mixes node types, but ran one build"};
    if (needs_control(node)) return {Verdict::suspect, "; no group has passed since, so the cause may be shared"};
    return {Verdict::suspect, "; its group failed, and the faulty member was not isolated"};
  }
  if (!fails_only_together(group)) return {Verdict::pass};
  if (is_link(group)) return {Verdict::suspect, "; its group fails only together, which points to a link"};
  return {Verdict::suspect, "; its group failed, though each member has also passed"};
}

}  // namespace slurm_rt
