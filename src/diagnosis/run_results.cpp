#include "slurm_rt/diagnosis/run_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "group_fault_analysis.h"
#include "slurm_rt/diagnosis/drain_requests.h"
#include "slurm_rt/diagnosis/outlier_detector.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

bool is_test_case(const Plan& plan, CaseId id) {
  return plan.get_case_task(id).role == Task::Role::test;
}

CaseResult compute_case_result(CaseId id, const std::vector<Attempt>& attempts, OutlierDetector& detector) {
  std::optional<CaseResult> last_failure;
  std::optional<CaseResult> last_failure_or_error;
  CaseResult last;
  for (const Attempt& attempt : attempts) {
    last = {.status = attempt.status,
            .reason = attempt.reason,
            .cause = attempt.cause,
            .deciding_attempt = &attempt,
            .error_code = attempt.error_code};
    detector.compare_case(id, last);
    if (attempts.size() == 1) return last;
    if (last.status == Status::fail) last_failure = last;
    if (last.status == Status::fail || last.status == Status::error) last_failure_or_error = last;
  }
  if (last.status == Status::pass && last_failure_or_error) {
    CaseResult flaky{.deciding_attempt = last_failure_or_error->deciding_attempt,
                     .outlier_metrics = last_failure_or_error->outlier_metrics};
    flaky.set_status(make_attempt(ErrorCode::passed_on_retry, attempts.size(), last_failure_or_error->reason));
    return flaky;
  }
  // A retry that is untested or has an error does not override a failure.
  return last_failure.value_or(last_failure_or_error.value_or(last));
}

// Returns the result of a case that has no attempt.
CaseResult make_pending_result(const ClusterState& cluster, bool dry_run) {
  if (dry_run) return {.status = Status::planned};
  CaseResult result;
  result.set_status(cluster.stopped ? make_attempt(ErrorCode::run_stopped, cluster.stopped->reason)
                                    : make_attempt(ErrorCode::run_unfinished));
  return result;
}

// Changes an error with `fails_if_peers_pass`, such as a missing program, to a failure if each of its nodes has a peer
// that passed the same task.
void convert_node_specific_errors(const ClusterState& cluster, std::vector<CaseResult>& results) {
  const auto depends_on_peers = [](const CaseResult& result) {
    return result.status == Status::error && result.deciding_attempt->fails_if_peers_pass;
  };
  if (std::ranges::none_of(results, depends_on_peers)) return;
  const Plan& plan = cluster.plan;
  std::map<std::pair<TaskId, std::uint32_t>, std::set<NodeId>> passed_nodes;  // by task and node type
  for (CaseId id = 0; id < results.size(); ++id) {
    if (results[id].status != Status::pass) continue;
    for (const NodeId node : cluster.get_case_nodes(id))
      passed_nodes[{plan.cases[id].task_id, plan.nodes[node].type_index}].insert(node);
  }
  for (CaseId id = 0; id < results.size(); ++id) {
    const NodeIds& nodes = cluster.get_case_nodes(id);
    const auto has_passing_peer = [&](NodeId node) {
      const auto found = passed_nodes.find({plan.cases[id].task_id, plan.nodes[node].type_index});
      return found != passed_nodes.end() && found->second.size() > found->second.count(node);
    };
    if (depends_on_peers(results[id]) && !nodes.empty() && std::ranges::all_of(nodes, has_passing_peer)) {
      results[id].status = Status::fail;
      results[id].reason += "; like nodes pass";
    }
  }
}

// Returns the verdict that one case gives `node`, without a GroupFaultAnalysis.
Verdict get_case_verdict(const CaseResult& result, NodeId node, std::size_t group_size) {
  switch (result.status) {
    case Status::pass:
      return result.is_inconclusive ? Verdict::suspect : Verdict::pass;
    case Status::flaky:
      return Verdict::suspect;
    case Status::skip:
      return Verdict::not_selected;
    case Status::planned:
      return Verdict::planned;
    case Status::untested:
    case Status::error:
      return Verdict::untested;
    case Status::fail:
      break;
  }
  const NodeIds& faulty_nodes = result.deciding_attempt->faulty_nodes;
  if (group_size == 1 || std::ranges::contains(faulty_nodes, node)) return Verdict::fail;
  return faulty_nodes.empty() ? Verdict::suspect : Verdict::untested;
}

int get_severity(Verdict verdict) {
  constexpr std::array kBySeverity = {Verdict::not_selected, Verdict::pass,    Verdict::planned,
                                      Verdict::untested,     Verdict::suspect, Verdict::fail};
  return static_cast<int>(std::find(kBySeverity.begin(), kBySeverity.end(), verdict) - kBySeverity.begin());
}

// Each node gets the most severe verdict among its cases, with the reason of the first such case.
std::vector<NodeResult> compute_node_results(const ClusterState& cluster, const std::vector<CaseResult>& results,
                                             const std::map<TaskId, GroupFaultAnalysis>& analyses) {
  const Plan& plan = cluster.plan;
  std::vector<NodeResult> nodes(plan.nodes.size());
  std::vector<bool> has_case(plan.nodes.size());
  for (CaseId id = 0; id < results.size(); ++id) {
    const CaseResult& result = results[id];
    const bool failed = result.status == Status::fail;
    // A build affects the verdict only if its node died or could not launch it.
    if (!is_test_case(plan, id) &&
        (result.deciding_attempt == nullptr || result.deciding_attempt->faulty_nodes.empty()))
      continue;
    // A diagnosis case that did not run must not make a partner untested. The analysis accounts for those that pass.
    if (plan.cases[id].round > 0 && !failed) continue;
    const NodeIds& group = cluster.get_case_nodes(id);
    const auto analysis = failed && group.size() > 1 ? analyses.find(plan.cases[id].task_id) : analyses.end();
    for (const NodeId node : group) {
      NodeResult node_result = analysis != analyses.end() ? analysis->second.get_node_result(id, group, node)
                                                          : NodeResult{get_case_verdict(result, node, group.size())};
      if (has_case[node] && get_severity(node_result.verdict) <= get_severity(nodes[node].verdict)) continue;
      has_case[node] = true;
      if (node_result.verdict == Verdict::fail) node_result.failing_case_id = id;
      if (node_result.verdict == Verdict::not_selected) node_result.exclusion_code = ExclusionCode::all_cases_skipped;
      if (node_result.verdict != Verdict::pass) {
        const bool omit_label = node_result.verdict == Verdict::planned || result.status == Status::untested;
        node_result.reason =
            (omit_label ? "" : plan.get_case_task(id).get_label() + ": ") + result.reason + node_result.reason;
      }
      nodes[node] = std::move(node_result);
    }
  }
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (has_case[node]) continue;
    nodes[node].reason = plan.nodes[node].exclusion_reason;
    nodes[node].exclusion_code = plan.nodes[node].exclusion_code;
  }
  return nodes;
}

ExitStatus compute_exit_status(const RunState& run, const RunResults& results) {
  bool has_failure = false;
  bool has_system_error = !results.failures.empty();
  bool has_executed_test = false;
  bool has_unpinned_untested_case = false;
  bool has_inconclusive_case = false;
  std::size_t selected_count = 0;
  std::size_t untested_count = 0;
  for (std::size_t index = 0; index < run.clusters.size(); ++index) {
    const Plan& plan = run.clusters[index].plan;
    const auto& cases = results.clusters[index].cases;
    for (CaseId id = 0; id < cases.size(); ++id) {
      const Status status = cases[id].status;
      const Attempt* attempt = cases[id].deciding_attempt;
      const bool is_system_error = status == Status::error && attempt->is_system_error;
      has_system_error |= is_system_error;
      has_failure |= status == Status::fail || (status == Status::error && !is_system_error);
      if (!is_test_case(plan, id)) continue;
      has_inconclusive_case |= cases[id].is_inconclusive;
      has_executed_test |= status == Status::planned || (status != Status::untested && attempt->job_index);
      has_unpinned_untested_case |= status == Status::untested && plan.cases[id].nodes.empty();
    }
    for (const auto& node : results.clusters[index].nodes) {
      selected_count += node.verdict != Verdict::not_selected ? 1 : 0;
      untested_count += node.verdict == Verdict::untested ? 1 : 0;
    }
  }
  if (run.ended && run.ended->interrupted) return ExitStatus::interrupted;
  if (has_failure) return ExitStatus::failed;
  if (has_system_error) return ExitStatus::system_error;
  if (!has_executed_test || has_inconclusive_case) return ExitStatus::untested;
  const bool has_too_many_untested =
      has_unpinned_untested_case || untested_count > run.info.settings.max_untested.resolve_count(selected_count);
  return has_too_many_untested && !run.info.dry_run ? ExitStatus::untested : ExitStatus::passed;
}

}  // namespace

ClusterResults compute_cluster_results(const ClusterState& cluster, bool dry_run) {
  const CaseResult pending = make_pending_result(cluster, dry_run);
  OutlierDetector detector(cluster);
  ClusterResults results;
  results.cases.reserve(cluster.cases.size());
  for (CaseId id = 0; id < cluster.cases.size(); ++id) {
    prefetch_attempts(cluster, id);
    const auto& attempts = cluster.cases[id].attempts;
    CaseResult& result =
        results.cases.emplace_back(attempts.empty() ? pending : compute_case_result(id, attempts, detector));
    // A failed build or fetch is an error of the suite, unless its node caused it.
    if (result.status == Status::fail && !is_test_case(cluster.plan, id) &&
        result.deciding_attempt->faulty_nodes.empty())
      result.status = Status::error;
  }
  convert_node_specific_errors(cluster, results.cases);
  const auto analyses = GroupFaultAnalysis::analyze_failed_tasks(cluster, results.cases);
  results.nodes = compute_node_results(cluster, results.cases, analyses);
  for (const auto& [task, analysis] : analyses) {
    for (const auto& [group, counts] : analysis.get_groups()) {
      if (analysis.is_link(group)) results.links.push_back({group, counts.first_failed_case_id});
    }
  }
  mark_incomplete_returns_untested(cluster, results);
  results.baselines = detector.get_peer_baselines();
  results.notes = detector.get_notes();
  return results;
}

RunResults compute_run_results(const RunState& run) {
  RunResults results;
  const auto add_failure = [&](std::string_view text) { results.failures.push_back(RunFailure::parse(text)); };
  for (const auto& cluster : run.clusters) {
    results.clusters.push_back(compute_cluster_results(cluster, run.info.dry_run));
    if (cluster.stopped && cluster.stopped->failed)
      add_failure(fmt::format("{}: {}", cluster.plan.cluster, cluster.stopped->reason));
  }
  for (const auto& [name, reason] : run.unreachable_clusters) add_failure(fmt::format("{}: {}", name, reason));
  const std::size_t known_count = run.clusters.size() + run.unreachable_clusters.size();
  if (known_count < run.info.cluster_count)
    add_failure(format_count(run.info.cluster_count - known_count, "cluster") + " not planned yet");
  if (run.ended && !run.ended->failure.empty()) add_failure(run.ended->failure);
  add_node_change_notes(run, results);
  results.exit_status = compute_exit_status(run, results);
  return results;
}

}  // namespace slurm_rt
