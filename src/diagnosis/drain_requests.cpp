#include "slurm_rt/diagnosis/drain_requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/policy/return_requirements.h"

namespace slurm_rt {
namespace {

void add_failed_comparisons(const Task& task, const CaseResult& result, RequiredPasses& required) {
  using enum RequiredComparison::Baseline;
  for (const Metric& metric : task.spec.criteria.metrics) {
    if (!std::ranges::contains(result.outlier_metrics, metric.name)) continue;
    if (metric.peers && (!metric.history || !result.peer_comparison_skipped))
      required.comparisons.insert({encode_owner_name(task.name), peers});
    if (metric.history && (!metric.peers || !result.history_comparison_skipped))
      required.comparisons.insert({encode_owner_name(task.name), history});
  }
}

// Adds the failures of `node` to `required`, except those of the variant that owns the drain.
void add_failures(const ClusterState& cluster, const ClusterResults& results, NodeId node,
                  const std::function<bool(const Task&)>& is_owner_variant, RequiredPasses& required) {
  for (CaseId id = 0; id < results.cases.size(); ++id) {
    const CaseResult& result = results.cases[id];
    if (result.status != Status::fail && result.outlier_metrics.empty()) continue;
    if (!std::ranges::contains(cluster.get_case_nodes(id), node)) continue;
    const Task& task = cluster.plan.get_case_task(id);
    add_failed_comparisons(task, result, required);
    const bool is_named_by_comparison = !result.outlier_metrics.empty() && task.parameters.empty();
    if (result.status == Status::fail && task.role == Task::Role::test && !is_named_by_comparison &&
        !is_owner_variant(task))
      required.tests.insert(encode_variant_label(task));
  }
}

// Returns the drain of `node` for the failure of `case_id`. `required` holds what an earlier drain still requires.
NodeDrainRequest make_drain_request(const ClusterState& cluster, const ClusterResults& results, NodeId node,
                                    CaseId case_id, RequiredPasses required = {}) {
  const Task& task = cluster.plan.get_case_task(case_id);
  add_failures(
      cluster, results, node, [&](const Task& other) { return other.get_label() == task.get_label(); }, required);
  required.tests.erase(encode_variant_label(task));

  std::string message = results.nodes[node].reason;
  // The reason's prefix already has the name of the test, but not its variant.
  if (const std::string prefix = task.name + ": "; message.starts_with(prefix)) message.erase(0, prefix.size());
  message = encode_group_size(cluster.get_case_nodes(case_id).size(), message);
  const DrainReason reason{.owner = {DrainOwner::Kind::test, task.name},
                           .message = encode_return_requirements(task.name, message, required)};
  return {cluster.plan.nodes[node].name, {reason}};
}

// The passes of a return candidate, compared with its requirements.
struct ReturnEvidence {
  CaseIds passed_case_ids;
  bool has_passed_owner_case = false;
  RequiredPasses unmet;

  [[nodiscard]] bool is_sufficient() const { return has_passed_owner_case && unmet.empty(); }
};

ReturnEvidence collect_return_evidence(const Plan& plan, const ClusterResults& results, NodeId node,
                                       const ReturnRequirements& requirements) {
  ReturnEvidence evidence;
  for (CaseId id = 0; id < plan.cases.size(); ++id) {
    const NodeIds& group = plan.cases[id].nodes;
    const CaseResult& result = results.cases[id];
    // A pass that was marked untested for another member of the group is still evidence for this one.
    const bool is_withheld_pass = result.status == Status::untested && result.deciding_attempt != nullptr &&
                                  result.deciding_attempt->status == Status::pass;
    if ((result.status != Status::pass && !is_withheld_pass) || result.is_inconclusive) continue;
    const Task& task = plan.get_case_task(id);
    if (task.role != Task::Role::test || !std::ranges::binary_search(group, node)) continue;
    evidence.passed_case_ids.push_back(id);
    if (requirements.is_owner_case(task, group.size())) evidence.has_passed_owner_case = true;
  }
  evidence.unmet = get_unmet_requirements(requirements.additional, plan, results, evidence.passed_case_ids);
  return evidence;
}

// A node that died under a test cannot run its retries.
bool has_used_all_retries(const CaseState& state, unsigned retries) {
  const auto was_run = [](const Attempt& attempt) { return attempt.status != Status::untested; };
  const auto has_faulty_node = [](const Attempt& attempt) { return !attempt.faulty_nodes.empty(); };
  return state.is_decided && (std::ranges::count_if(state.attempts, was_run) > retries ||
                              std::ranges::any_of(state.attempts, has_faulty_node));
}

// Unconfirmed failures count too, because they indicate a shared cause just as well. Return candidates do not.
DrainLimit make_drain_limit(const ClusterState& cluster, const ClusterResults& results, const RunSettings& settings) {
  DrainLimit limit{.max_drain = settings.max_drain};
  for (const NodeResult& node : results.nodes) {
    if (node.verdict != Verdict::untested && node.verdict != Verdict::not_selected) ++limit.tested_count;
    if (node.verdict == Verdict::fail) ++limit.failed_count;
  }
  for (const auto& candidate : cluster.plan.return_batch.candidates) {
    for (const NodeId id : cluster.plan.find_node_ids({candidate.node})) {
      if (results.nodes[id].verdict == Verdict::fail) --limit.failed_count;
    }
  }
  return limit;
}

void add_dry_run_notes(const ClusterState& cluster, const RunSettings& settings, ClusterResults& results) {
  if (settings.drain) {
    const DrainLimit limit = make_drain_limit(cluster, results, settings);
    results.notes.push_back(fmt::format("--drain would drain the nodes that fail, or none if over {} of the {} do",
                                        limit.get_max_count(), limit.tested_count));
  }
  for (const auto& [node, reason] : cluster.plan.return_batch.candidates) {
    results.notes.push_back(
        fmt::format("--return would test {} in a reservation, and release it if it passes; it is out for '{}'", node,
                    sanitize_text(reason, 300)));
  }
}

// Returns the last change of each node, in the order of their first changes.
std::vector<NodeChange> get_last_node_changes(const ClusterState& cluster) {
  std::vector<NodeChange> last_changes;
  std::map<std::string_view, std::size_t> index_by_node;
  for (const auto& change : cluster.node_changes) {
    const auto [entry, is_new] = index_by_node.try_emplace(change.node, last_changes.size());
    if (is_new) last_changes.emplace_back();
    last_changes[entry->second] = change;
  }
  return last_changes;
}

}  // namespace

std::vector<ConfirmedFailure> find_confirmed_failures(const ClusterState& cluster, const ClusterResults& results,
                                                      unsigned retries) {
  const Plan& plan = cluster.plan;
  std::set<std::string_view> candidate_names;
  for (const auto& candidate : plan.return_batch.candidates) candidate_names.insert(candidate.node);
  // In a run that stopped early, the first results may all come from a broken test.
  std::set<TaskId> passed_task_ids;
  for (CaseId id = 0; cluster.stopped && id < results.cases.size(); ++id) {
    if (results.cases[id].status == Status::pass) passed_task_ids.insert(plan.cases[id].task_id);
  }

  std::vector<ConfirmedFailure> failures;
  for (NodeId node = 0; node < results.nodes.size(); ++node) {
    const NodeResult& result = results.nodes[node];
    if (result.verdict != Verdict::fail || !result.failing_case_id) continue;
    if (candidate_names.contains(plan.nodes[node].name)) continue;
    const CaseId id = *result.failing_case_id;
    if (plan.get_case_task(id).role != Task::Role::test || !has_used_all_retries(cluster.cases[id], retries)) continue;
    if (cluster.stopped && !passed_task_ids.contains(plan.cases[id].task_id)) continue;
    failures.push_back({make_drain_request(cluster, results, node, id)});
  }
  return failures;
}

RunDrainPlan plan_run_drains(const ClusterState& cluster, const ClusterResults& results, const RunSettings& settings) {
  const DrainLimit limit = make_drain_limit(cluster, results, settings);
  // The limit is checked first, because a drain request costs a pass over all cases.
  if (limit.is_exceeded()) {
    return {.note = fmt::format("not draining: {} of {} failed, which is over the cap of {}; suspect the test or a "
                                "shared system, or raise --max-drain",
                                limit.failed_count, format_count(limit.tested_count, "node"), limit.get_max_count())};
  }
  // A run has no history of returns, so no flap rule applies and the time is unused.
  RunDrainPlan plan{plan_drains(find_confirmed_failures(cluster, results, settings.retries), {.limit = limit}, {})};
  if (plan.drains.size() < limit.failed_count) {
    plan.note = fmt::format("not draining {}: the evidence is incomplete",
                            format_count(limit.failed_count - plan.drains.size(), "failed node"));
  }
  std::set<std::string_view> handled_nodes;
  for (const auto& change : cluster.node_changes) {
    if (change.kind != NodeChange::Kind::failed) handled_nodes.insert(change.node);
  }
  std::erase_if(plan.drains, [&](const NodeDrainRequest& drain) { return handled_nodes.contains(drain.node); });
  return plan;
}

std::optional<NodeDrainRequest> evaluate_return(const ClusterState& cluster, const ClusterResults& results,
                                                const ReturnCandidate& candidate) {
  const Plan& plan = cluster.plan;
  NodeDrainRequest restore = make_restore_request(candidate);
  const NodeIds node_ids = plan.find_node_ids({candidate.node});
  if (node_ids.empty()) return restore;
  const NodeId node = node_ids[0];
  const ReturnRequirements requirements = parse_return_requirements(candidate.reason);
  ReturnEvidence evidence = collect_return_evidence(plan, results, node, requirements);
  const NodeResult& result = results.nodes[node];
  if (result.verdict == Verdict::pass && evidence.is_sufficient()) return std::nullopt;
  if (result.verdict != Verdict::fail || !result.failing_case_id) return restore;
  const CaseId case_id = *result.failing_case_id;
  const Task& task = plan.get_case_task(case_id);
  if (task.role != Task::Role::test) return restore;

  // Another variant becomes the owner of the drain only after the current owner has passed.
  if (evidence.has_passed_owner_case || requirements.is_owner_case(task, cluster.get_case_nodes(case_id).size())) {
    NodeDrainRequest drain = make_drain_request(cluster, results, node, case_id, evidence.unmet);
    drain.request.is_restore = true;
    return drain;
  }
  add_failures(
      cluster, results, node, [&](const Task& other) { return requirements.is_owner_variant(other); }, evidence.unmet);
  restore.request.reason.message = encode_return_requirements(requirements.test, requirements.message, evidence.unmet);
  return restore;
}

void mark_incomplete_returns_untested(const ClusterState& cluster, ClusterResults& results) {
  for (const auto& candidate : cluster.plan.return_batch.candidates) {
    for (const NodeId node : cluster.plan.find_node_ids({candidate.node})) {
      if (results.nodes[node].verdict != Verdict::pass) continue;
      const ReturnRequirements requirements = parse_return_requirements(candidate.reason);
      const ReturnEvidence evidence = collect_return_evidence(cluster.plan, results, node, requirements);
      if (evidence.is_sufficient()) continue;
      const std::string reason =
          evidence.has_passed_owner_case ? format_unmet_requirements(evidence.unmet) : requirements.format_hint();
      results.nodes[node] = {Verdict::untested, reason};
      for (const CaseId id : evidence.passed_case_ids)
        results.cases[id].set_status(make_attempt(ErrorCode::return_requirements_unmet, reason));
    }
  }
}

void add_node_change_notes(const RunState& run, RunResults& run_results) {
  const RunSettings& settings = run.info.settings;
  for (auto [cluster, results] : std::views::zip(run.clusters, run_results.clusters)) {
    results.changes = get_last_node_changes(cluster);
    if (run.info.dry_run) {
      add_dry_run_notes(cluster, settings, results);
    } else if (settings.drain && run.ended) {
      RunDrainPlan plan = plan_run_drains(cluster, results, settings);
      if (run.ended->interrupted && !plan.drains.empty()) plan.note = "not draining, since the run was interrupted";
      if (!plan.note.empty()) results.notes.push_back(std::move(plan.note));
    }
    if (run.info.request.returning && cluster.plan.cases.empty())
      results.notes.emplace_back("no selected node has a drain that these tests may lift");
    for (const PlanNode& node : cluster.plan.nodes) {
      if (node.exclusion_code == ExclusionCode::drain_test_not_planned)
        results.notes.push_back(node.name + ": " + node.exclusion_reason);
    }
    if (cluster.has_reservation) {
      results.notes.push_back(
          fmt::format("the reservation {} keeps users off the nodes under test until the run ends or is cancelled",
                      cluster.plan.return_batch.reservation));
    }
  }
}

}  // namespace slurm_rt
