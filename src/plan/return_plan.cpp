#include "slurm_rt/plan/return_plan.h"

#include <algorithm>
#include <set>

#include "slurm_rt/model/baseline.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/selection.h"
#include "slurm_rt/policy/drain_decision.h"
#include "slurm_rt/policy/return_requirements.h"

namespace slurm_rt {
namespace {

// Reduces a plan for all nodes to the cases that the return candidates need.
class ReturnPlanFilter {
 public:
  // `requirements` has an entry for each node that one of the planned tests drained.
  ReturnPlanFilter(ClusterPlanned planned, const ClusterSnapshot& cluster,
                   std::map<NodeId, ReturnRequirements> requirements)
      : planned_(std::move(planned)),
        plan_(planned_.plan),
        cluster_(cluster),
        requirements_(std::move(requirements)),
        is_runnable_(plan_.cases.size(), true),
        is_kept_(plan_.cases.size()) {
    for (const Outcome& outcome : planned_.decided_outcomes) is_runnable_[outcome.case_id] = false;
  }

  ClusterPlanned filter_plan() && {
    find_candidates();
    keep_candidate_cases();
    keep_peer_and_partner_cases();
    keep_dependencies();
    fill_return_batch();
    exclude_unused_nodes();
    remove_unused_cases();
    return std::move(planned_);
  }

 private:
  [[nodiscard]] bool is_pinned_test(CaseId id) const {
    return plan_.get_case_task(id).role == Task::Role::test && !plan_.cases[id].nodes.empty();
  }

  // A drained node is a candidate only if the test that drained it can run on it.
  void find_candidates() {
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (!is_runnable_[id] || !is_pinned_test(id)) continue;
      const NodeIds& nodes = plan_.cases[id].nodes;
      for (const NodeId node : nodes) {
        const auto entry = requirements_.find(node);
        if (entry != requirements_.end() && entry->second.is_owner_case(plan_.get_case_task(id), nodes.size()))
          candidates_.insert(node);
      }
    }
  }

  // Keeps the runnable cases on candidates, and the decided cases on every drained node in `requirements_`.
  void keep_candidate_cases() {
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      is_kept_[id] = is_pinned_test(id) && std::ranges::any_of(plan_.cases[id].nodes, [&](NodeId node) {
                       return is_runnable_[id] ? candidates_.contains(node) : requirements_.contains(node);
                     });
    }
  }

  // Keeps cases on idle nodes of the same type: kRequestedPeerCount for a test with a `peers` metric (the minimum,
  // plus 2), or 1 group for a multi-node test, which supplies partners for fault isolation.
  void keep_peer_and_partner_cases() {
    const auto get_task_and_type = [&](CaseId id) {
      return std::pair(plan_.cases[id].task_id, plan_.nodes[plan_.cases[id].nodes[0]].type_index);
    };
    const auto is_first_repeat = [&](CaseId id) {
      return is_pinned_test(id) && is_runnable_[id] && plan_.cases[id].repeat == 0;
    };
    std::map<std::pair<TaskId, std::uint32_t>, std::size_t> missing_counts;
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (!is_kept_[id] || !is_first_repeat(id)) continue;
      const std::size_t partner_group_count = plan_.get_case_shape(id).geometry.nodes > 1 ? 1 : 0;
      missing_counts[get_task_and_type(id)] =
          has_peer_metric(plan_.get_case_task(id)) ? kRequestedPeerCount : partner_group_count;
    }
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (is_kept_[id] || !is_first_repeat(id)) continue;
      const auto key = get_task_and_type(id);
      const auto is_usable_peer = [&](NodeId node) {
        return is_idle(cluster_.nodes[node].state) && !requirements_.contains(node) &&
               plan_.nodes[node].type_index == key.second;
      };
      std::size_t& missing_count = missing_counts[key];
      if (missing_count == 0 || !std::ranges::all_of(plan_.cases[id].nodes, is_usable_peer)) continue;
      is_kept_[id] = true;
      --missing_count;
    }
  }

  // A dependency precedes its case, so one backward pass finds the transitive dependencies.
  void keep_dependencies() {
    for (CaseId id = plan_.cases.size(); id-- > 0;) {
      if (!is_kept_[id]) continue;
      for (const CaseId dependency : plan_.cases[id].dependencies) is_kept_[dependency] = true;
    }
  }

  void fill_return_batch() {
    std::set<NodeId> reserved_nodes;
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      const NodeIds& nodes = plan_.cases[id].nodes;
      if (is_kept_[id] && is_runnable_[id]) reserved_nodes.insert(nodes.begin(), nodes.end());
    }
    for (const NodeId id : reserved_nodes) plan_.return_batch.nodes.push_back(plan_.nodes[id].name);
    for (const NodeId id : candidates_)
      plan_.return_batch.candidates.push_back({.node = cluster_.nodes[id].name, .reason = cluster_.nodes[id].reason});
  }

  void exclude_unused_nodes() {
    std::vector<bool> has_test_case(plan_.nodes.size());
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (!is_kept_[id] || !is_pinned_test(id)) continue;
      for (const NodeId node : plan_.cases[id].nodes) has_test_case[node] = true;
    }
    for (NodeId id = 0; id < plan_.nodes.size(); ++id) {
      PlanNode& plan_node = plan_.nodes[id];
      if (has_test_case[id] || plan_node.exclusion_code != ExclusionCode::none) continue;
      const Node& node = cluster_.nodes[id];
      if (requirements_.contains(id)) {
        plan_node.set_exclusion(
            make_exclusion(ExclusionCode::drain_test_not_planned, requirements_.at(id).format_hint()));
      } else if (node.state.has_any_flag(NodeState::drain)) {
        plan_node.set_exclusion(make_exclusion(ExclusionCode::drain_not_owned, sanitize_text(node.reason, 200)));
      } else {
        plan_node.set_exclusion(make_exclusion(ExclusionCode::not_drained));
      }
    }
  }

  // Renumbers the cases that remain.
  void remove_unused_cases() {
    CaseIds new_ids(plan_.cases.size());
    std::vector<Case> kept_cases;
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (!is_kept_[id]) continue;
      new_ids[id] = kept_cases.size();
      kept_cases.push_back(std::move(plan_.cases[id]));
      for (CaseId& dependency : kept_cases.back().dependencies) dependency = new_ids[dependency];
    }
    plan_.cases = std::move(kept_cases);
    std::erase_if(planned_.decided_outcomes, [&](const Outcome& outcome) { return !is_kept_[outcome.case_id]; });
    for (Outcome& outcome : planned_.decided_outcomes) outcome.case_id = new_ids[outcome.case_id];
  }

  ClusterPlanned planned_;
  Plan& plan_;
  const ClusterSnapshot& cluster_;
  std::map<NodeId, ReturnRequirements> requirements_;
  std::vector<bool> is_runnable_;  // by CaseId; false if the case was decided during planning
  std::vector<bool> is_kept_;      // by CaseId
  std::set<NodeId> candidates_;
};

}  // namespace

ClusterPlanned plan_return(const PlanRequest& request, const ClusterTarget& target, const ClusterSnapshot& cluster,
                           const std::vector<const ClusterSnapshot*>& all_clusters) {
  std::set<std::string> owner_prefixes;
  for (const Variant& variant : request.variants)
    owner_prefixes.insert(DrainOwner{.kind = DrainOwner::Kind::test, .name = variant.name}.format_prefix());
  ClusterSnapshot undrained_cluster = cluster;
  std::map<NodeId, ReturnRequirements> requirements;
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    const auto owner = get_returnable_owner(cluster.nodes[id]);
    if (!owner || !owner_prefixes.contains(owner->format_prefix())) continue;
    requirements.emplace(id, parse_return_requirements(cluster.nodes[id].reason));
    undrained_cluster.nodes[id].state.flags &= ~NodeState::drain;
  }
  ClusterPlanned planned = plan_cluster(request, target, undrained_cluster, all_clusters);
  return ReturnPlanFilter(std::move(planned), cluster, std::move(requirements)).filter_plan();
}

void assign_reservation(Plan& plan, const std::string& reservation_name) {
  plan.return_batch.reservation = reservation_name;
  const NodeIds reserved_nodes = plan.find_node_ids(plan.return_batch.nodes);
  const auto is_reserved = [&](NodeId id) { return std::ranges::binary_search(reserved_nodes, id); };
  for (const Case& planned_case : plan.cases) {
    JobShape& shape = plan.shapes[plan.tasks[planned_case.task_id].shape_index];
    const NodeIds& nodes = planned_case.nodes.empty() ? shape.candidates : planned_case.nodes;
    if (std::ranges::any_of(nodes, is_reserved)) shape.options.set_option("reservation", reservation_name);
  }
}

}  // namespace slurm_rt
