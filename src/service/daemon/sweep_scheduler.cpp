#include "slurm_rt/service/daemon/sweep_scheduler.h"

#include <algorithm>
#include <array>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::service {
namespace {

using ResultKind = NodeTestResult::Kind;

void update_test_history(NodeTestHistory& history, ResultKind kind, WallTime start_time) {
  const bool is_success = kind == ResultKind::passed || kind == ResultKind::exempt;
  history.attempted_at = start_time;
  history.unsuccessful_count = is_success ? 0 : history.unsuccessful_count + 1;
  history.is_exempt = kind == ResultKind::exempt;
  if (is_success || kind == ResultKind::failed) {
    history.tested_at = start_time;
    history.failed_at = is_success ? OptionalTime() : start_time;
  }
}

// Returns null if `policy` allows drains.
std::optional<std::string> format_drain_limit_alert(const DrainPolicy& policy, Duration window) {
  std::string cause;
  if (const DrainLimit& limit = policy.limit.value(); limit.is_exceeded()) {
    cause =
        fmt::format("{} of {} failed within {}, which is over the cap of {}", limit.failed_count,
                    format_count(limit.tested_count, "tested node"), format_duration(window), limit.get_max_count());
  } else if (policy.broken_test) {
    cause = format_broken_test(*policy.broken_test);
  } else {
    return std::nullopt;
  }
  return fmt::format("not draining: {}; the test or a shared system is the likely cause", cause);
}

}  // namespace

bool SweepScheduler::test_due_nodes() {
  if (context_.alerts.has_alert({AlertKind::drain_limit, group_name_})) update_drain_policy();
  if (context_.is_suspended(group_name_)) return false;
  const Strings nodes = context_.availability.get_node_names(select_nodes());
  if (nodes.empty() || !context_.verify_cluster_name()) return false;
  context_.state.may_have_jobs = true;
  if (!context_.save_state()) {
    context_.state.may_have_jobs = false;
    return false;
  }

  const WallTime start_time = context_.clock.get_wall_time();
  WorkerResponse response =
      context_.send_request({.kind = WorkerRequest::Kind::sweep, .suite_group_index = group_index_, .nodes = nodes},
                            fmt::format("testing {} with {}", compress_hosts(nodes), group_name_));
  const bool is_usable = context_.check_worker_response(response, group_name_);
  if (is_usable) {
    update_tests_alert(response);
    invalidate_uncompared_passes(response);
    // The order matters: `allow_if_down` needs the history without this run, and the drain limit needs it with this
    // run.
    const std::vector<ConfirmedFailure> failures = collect_failures(response);
    record_results(response, start_time);
    drain_failed_nodes(failures, response.run_directory);
  }
  context_.cancel_jobs();
  if (context_.config.invocation.is_once) attempted_nodes_.insert_range(nodes);
  return is_usable && !response.node_results.empty();
}

std::vector<SweepCandidate> SweepScheduler::get_candidates() const {
  return context_.availability.get_sweep_candidates(context_.state, context_.settings.suites[group_index_]);
}

NodeIds SweepScheduler::select_nodes() {
  const ClusterAvailability& availability = context_.availability;
  std::vector<SweepCandidate> candidates = get_candidates();
  bool is_any_due = false;
  for (SweepCandidate& candidate : candidates) {
    if (candidate.priority == SweepCandidate::Priority::not_due) continue;
    if (attempted_nodes_.contains(availability.cluster.nodes[candidate.id].name)) {
      candidate.priority = SweepCandidate::Priority::not_due;
    } else {
      is_any_due = true;
    }
  }
  if (!is_any_due || (context_.has_unsaved_state && !context_.save_state())) return {};

  const std::size_t max_size = availability.max_batch_size;
  WorkerRequest request{.kind = WorkerRequest::Kind::query_batch_size, .suite_group_index = group_index_};
  std::map<std::uint32_t, std::size_t> counts_by_type;
  for (const SweepCandidate& candidate : candidates) {
    if (++counts_by_type[candidate.type_index] <= max_size)
      request.nodes.push_back(availability.cluster.nodes[candidate.id].name);
  }
  const WorkerResponse response = context_.send_request(std::move(request));
  if (!context_.check_worker_response(response, group_name_)) return {};
  return select_batch(std::move(candidates), max_size, std::min(response.min_batch_size, max_size));
}

// The alert stays until each node that the error left untested has a result or is out of service.
void SweepScheduler::update_tests_alert(const WorkerResponse& response) {
  for (const NodeTestResult& result : response.node_results) {
    untestable_nodes_.erase(result.node);
    if (result.kind == ResultKind::untested && response.error) untestable_nodes_.insert(result.node);
  }
  std::erase_if(untestable_nodes_, [&](const std::string& node) { return context_.state.is_out_of_service(node); });
  if (response.error || untestable_nodes_.empty())
    context_.alerts.set_alert({AlertKind::tests, group_name_}, response.error);
}

// A pass without a valid peer comparison would hide a slow node until its next test, so it becomes `untested`. It stays
// a pass if no batch could ever have enough peers.
void SweepScheduler::invalidate_uncompared_passes(WorkerResponse& response) const {
  const ClusterSnapshot& cluster = context_.availability.cluster;
  std::set<NodeId> unverified_ids;
  for (const SweepCandidate& candidate : get_candidates()) {
    if (candidate.needs_verification) unverified_ids.insert(candidate.id);
  }
  const auto find_node_id = [&](const NodeTestResult& result) { return cluster.find_node_ids({result.node}).at(0); };
  std::map<std::uint32_t, int> verified_margins;  // by node type: compared nodes that are verified, less the others
  for (const NodeTestResult& result : response.node_results) {
    const NodeId id = find_node_id(result);
    if (result.is_compared) verified_margins[cluster.nodes[id].type_index] += unverified_ids.contains(id) ? -1 : 1;
  }
  const std::vector<std::size_t> max_sizes = context_.availability.get_max_batch_size_by_type();
  for (NodeTestResult& result : response.node_results) {
    if (result.kind != ResultKind::passed) continue;
    const std::uint32_t type_index = cluster.nodes[find_node_id(result)].type_index;
    if (result.is_compared && verified_margins[type_index] <= 0) {
      result.kind = ResultKind::untested;
      result.message =
          "too many of its peers have failed, rebooted or returned to service, and too few others were idle";
    } else if (result.required_peer_count > max_sizes.at(type_index)) {
      result.message = fmt::format("not compared with peers, which requires {} nodes of its type in a run",
                                   result.required_peer_count);
    } else if (result.required_peer_count > 0) {
      result.kind = ResultKind::untested;
      result.message = "too few nodes of its type were idle and ran its tests, so it was not compared with them";
    }
  }
}

std::vector<ConfirmedFailure> SweepScheduler::collect_failures(const WorkerResponse& response) {
  ClusterServiceState& state = context_.state;
  std::vector<ConfirmedFailure> failures;
  for (const NodeTestResult& result : response.node_results) {
    if (result.kind != ResultKind::failed || !result.failed_test) continue;
    NodeDrainRequest drain = make_drain_request(result);
    // Otherwise a node that the test crashes would reboot, return to service and crash again, without end.
    drain.request.allow_if_down = state.test_histories[group_name_][result.node].failed_at.has_value();
    failures.push_back({.drain = std::move(drain), .return_times = state.drain_histories[result.node].return_times});
  }
  return failures;
}

void SweepScheduler::record_results(const WorkerResponse& response, WallTime start_time) {
  constexpr std::array kLabels = {"untested", "passed", "failed", "suspect", "taken by a user", "exempt"};
  std::map<std::pair<ResultKind, std::string_view>, Strings> nodes_by_outcome;
  for (const NodeTestResult& result : response.node_results) {
    const ResultKind kind = result.kind > ResultKind::exempt ? ResultKind::untested : result.kind;
    update_test_history(context_.state.test_histories[group_name_][result.node], kind, start_time);
    context_.has_unsaved_state = true;
    if (kind == ResultKind::failed) context_.has_failed_node = true;
    if (kind == ResultKind::untested) context_.has_untested_node = true;
    if (kind == ResultKind::suspect) {
      context_.publish_node_event(ServiceEvent::Kind::suspect, result.node, result.message, response.run_directory);
    } else {
      nodes_by_outcome[{kind, result.message}].push_back(result.node);
    }
  }
  for (const auto& [outcome, nodes] : nodes_by_outcome) {
    const auto [kind, message] = outcome;
    context_.write_log(kind == ResultKind::failed ? LogLevel::warning : LogLevel::info,
                       fmt::format("{} {}{}{} ({})", compress_hosts(nodes), kLabels.at(std::to_underlying(kind)),
                                   message.empty() ? "" : ": ", message, response.run_directory));
  }
}

// Returns the current policy, and raises or clears the `drain_limit` alert to match it.
DrainPolicy SweepScheduler::update_drain_policy() {
  const DrainPolicy policy =
      make_drain_policy(context_.state, group_name_, context_.settings, context_.clock.get_wall_time());
  context_.alerts.set_alert({AlertKind::drain_limit, group_name_},
                            format_drain_limit_alert(policy, context_.settings.drain_window));
  return policy;
}

void SweepScheduler::drain_failed_nodes(const std::vector<ConfirmedFailure>& failures,
                                        const std::string& run_directory) {
  if (failures.empty()) {
    context_.alerts.clear_alert({AlertKind::drain});
    return;
  }
  const WallTime now = context_.clock.get_wall_time();
  const std::vector<NodeDrainRequest> drains = plan_drains(failures, update_drain_policy(), now);
  if (drains.empty()) return;
  if (context_.settings.report_only) {
    for (const auto& [node, request] : drains)
      context_.publish_node_event(ServiceEvent::Kind::would_drain, node, format_drain_reason(request.reason),
                                  run_directory);
    return;
  }

  // The drains are saved before they are made, so that they count against the limit after a crash.
  for (const NodeDrainRequest& drain : drains) context_.state.drain_histories[drain.node].drained_at = now;
  if (!context_.save_state()) return;
  // Events follow the last drain, because `on_event` can be slow.
  std::vector<NodeChange> changes;
  const auto error = catch_error([&] {
    context_.make_node_manager().drain_nodes(drains, [&](NodeChange change) { changes.push_back(std::move(change)); });
  });
  for (const NodeChange& change : changes) {
    if (change.kind == NodeChange::Kind::drained) record_drain(change, now, run_directory);
    if (change.kind == NodeChange::Kind::unchanged) context_.report_unchanged_node(change, run_directory);
  }
  context_.alerts.set_alert({AlertKind::drain}, error);
  context_.has_unsaved_state = true;
}

void SweepScheduler::record_drain(const NodeChange& change, WallTime now, const std::string& run_directory) {
  NodeDrainHistory& history = context_.state.drain_histories[change.node];
  history = {.is_out_of_service = true,
             .is_held = is_flapping(history.return_times, get_flap_policy(context_.settings), now),
             .drained_at = now,
             .retested_at = now,
             .return_times = history.return_times};
  ++context_.state.drain_count;
  context_.publish_node_event(history.is_held ? ServiceEvent::Kind::hold : ServiceEvent::Kind::drain, change.node,
                              change.reason, run_directory);
  if (context_.config.invocation.is_once) context_.nodes_excluded_from_retest.insert(change.node);
}

}  // namespace slurm_rt::service
