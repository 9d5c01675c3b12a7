#include "slurm_rt/service/daemon/retest_scheduler.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::service {
namespace {

constexpr std::string_view kReservationPrefix = "slurm-rt-service-";

// Keeps the write-ahead log of a return transaction in the cluster's state.
class StateChangeLog final : public NodeChangeLog {
 public:
  explicit StateChangeLog(ClusterContext& context) : context_(context) {}

  void append_change(NodeChange change) override {
    context_.record_heartbeat();
    context_.has_unsaved_state = true;
    if (change.kind == NodeChange::Kind::failed) return;
    new_changes.push_back(change);
    context_.state.return_changes.push_back(std::move(change));
  }

  void set_reservation_state(bool may_exist) override {
    context_.state.may_have_reservation = may_exist;
    context_.has_unsaved_state = true;
  }

  void sync() override {
    if (const auto result = context_.save_state(); !result)
      throw SystemError("cannot save the service state: {}", result.error());
  }

  [[nodiscard]] const std::vector<NodeChange>& get_changes() const override { return context_.state.return_changes; }

  std::vector<NodeChange> new_changes;  // those appended through this object

 private:
  ClusterContext& context_;
};

const NodeTestResult* find_node_result(const WorkerResponse& response, const std::string& node) {
  const auto result = std::ranges::find(response.node_results, node, &NodeTestResult::node);
  return result != response.node_results.end() ? &*result : nullptr;
}

// Returns null if `candidate` passed. Otherwise returns the drain for its new failure, or else its previous drain.
std::optional<NodeDrainRequest> evaluate_retest(const WorkerResponse& response, const ReturnCandidate& candidate) {
  const NodeTestResult* result = find_node_result(response, candidate.node);
  if (result != nullptr && result->kind == NodeTestResult::Kind::passed) return std::nullopt;
  if (result == nullptr || !result->failed_test) return make_restore_request(candidate);
  NodeDrainRequest drain = make_drain_request(*result);
  drain.request.is_restore = true;
  return drain;
}

}  // namespace

bool RetestScheduler::retest_due_nodes() {
  const ClusterServiceState& state = context_.state;
  if (state.may_have_reservation) return false;
  if (context_.availability.returnable_ids.empty()) context_.alerts.clear_alert({AlertKind::tests, kRetestSubject});
  if (context_.settings.report_only || context_.is_suspended(kRetestSubject)) return false;
  const NodeIds due_ids = select_due_nodes();
  if (due_ids.empty() || !context_.save_state() || !context_.verify_cluster_name() || !plan_return_batch(due_ids))
    return false;
  if (!state.return_batch.candidates.empty()) return run_transaction();
  context_.alerts.clear_alert({AlertKind::tests, kRetestSubject});
  return true;
}

void RetestScheduler::check_reservations() {
  std::optional<std::string> alert_message;
  for (const Reservation& reservation : context_.availability.cluster.reservations) {
    if (reservation.name == context_.state.return_batch.reservation) {
      context_.state.may_have_reservation = true;
    } else if (reservation.name.starts_with(kReservationPrefix)) {
      alert_message = fmt::format("{} is not in the service's state; drain those of {} that may be bad, then delete it",
                                  reservation.name, reservation.nodes);
    }
  }
  context_.alerts.set_alert({AlertKind::stray_reservation}, alert_message);
}

void RetestScheduler::recover_transaction() {
  StateChangeLog log(context_);
  const auto error =
      catch_error([&] { context_.make_node_manager().finish_return_transaction(context_.state.return_batch, log); });
  record_transaction_end(log.new_changes, {}, error);
}

// Returns the most overdue node first.
NodeIds RetestScheduler::select_due_nodes() {
  const ClusterAvailability& availability = context_.availability;
  std::vector<std::pair<WallTime, NodeId>> queue;
  for (const NodeId id : availability.returnable_ids) {
    const std::string& node = availability.cluster.nodes[id].name;
    const NodeDrainHistory& history = context_.state.drain_histories[node];
    // A reboot most likely follows a repair.
    const bool has_rebooted = availability.get_boot_time(id) > history.retested_at;
    const WallTime due_time = has_rebooted ? WallTime::min() : get_retest_time(history, context_.settings);
    if (due_time <= availability.time && !context_.nodes_excluded_from_retest.contains(node))
      queue.emplace_back(due_time, id);
  }
  std::ranges::sort(queue);
  // Three quarters of a batch remain for the peers and group members that the tests may need.
  queue.resize(std::min(queue.size(), std::max(1UZ, availability.max_batch_size / 4)));
  NodeIds ids;
  for (const auto& [due_time, id] : queue) ids.push_back(id);
  return ids;
}

// Returns idle nodes with no current failure, to fill the batch. Those of `type_index` come first.
Strings RetestScheduler::select_partners(std::uint32_t type_index, std::size_t candidate_count) const {
  const ClusterAvailability& availability = context_.availability;
  Strings partners;
  for (const bool is_same_type : {true, false}) {
    for (const NodeId id : availability.idle_ids) {
      if (candidate_count + partners.size() >= availability.max_batch_size) return partners;
      const Node& node = availability.cluster.nodes[id];
      const auto has_failure = [&](const auto& group) {
        const auto entry = group.second.find(node.name);
        return entry != group.second.end() && entry->second.failed_at;
      };
      if ((node.type_index == type_index) == is_same_type &&
          std::ranges::none_of(context_.state.test_histories, has_failure))
        partners.push_back(node.name);
    }
  }
  return partners;
}

// Sets `state.return_batch`, which has no candidate if none can be retested. Returns false if the worker failed.
bool RetestScheduler::plan_return_batch(NodeIds due_ids) {
  const ClusterSnapshot& cluster = context_.availability.cluster;
  // The candidates of a batch have one node type, so that the rest of the batch can be their peers.
  const std::uint32_t type_index = cluster.nodes[due_ids[0]].type_index;
  std::erase_if(due_ids, [&](NodeId id) { return cluster.nodes[id].type_index != type_index; });
  const Strings due_nodes = context_.availability.get_node_names(due_ids);
  WorkerRequest request{.kind = WorkerRequest::Kind::plan_return, .nodes = due_nodes};
  request.nodes.append_range(select_partners(type_index, due_nodes.size()));
  const WorkerResponse response = context_.send_request(std::move(request));
  if (!context_.check_worker_response(response, kRetestSubject)) return false;

  const double unix_milliseconds = to_unix_seconds(context_.clock.get_wall_time()) * 1000;
  ReturnBatch batch{.reservation = fmt::format("{}{:.0f}", kReservationPrefix, unix_milliseconds)};
  for (const NodeTestResult& result : response.node_results) {
    if (result.kind == NodeTestResult::Kind::partner && !std::ranges::contains(due_nodes, result.node))
      batch.nodes.push_back(result.node);
  }
  for (const std::string& node : due_nodes) {
    NodeDrainHistory& history = context_.state.drain_histories[node];
    history.retested_at = context_.clock.get_wall_time();
    ++history.failed_return_count;  // in advance, so that the backoff also applies to a retest that crashes
    if (context_.config.invocation.is_once) context_.nodes_excluded_from_retest.insert(node);
    const NodeTestResult* result = find_node_result(response, node);
    if (result != nullptr && result->kind == NodeTestResult::Kind::ready) {
      batch.nodes.push_back(node);
      batch.candidates.push_back({.node = node, .reason = cluster.find_node(node)->reason});
    } else {
      context_.write_log(LogLevel::info, fmt::format("{} is not retested: {}", node,
                                                     result != nullptr ? result->message : "it no longer exists"));
    }
  }
  context_.state.return_batch = std::move(batch);
  context_.state.return_changes.clear();
  context_.has_unsaved_state = true;
  return true;
}

// Returns true if the retest finished.
bool RetestScheduler::run_transaction() {
  const ReturnBatch& batch = context_.state.return_batch;
  StateChangeLog log(context_);
  WorkerResponse response;
  const auto retest_batch = [&](const std::expected<void, std::string>& preparation) {
    response = run_retest(preparation);
    log.new_changes.clear();  // only the changes after the retest are outcomes
    return [&](const ReturnCandidate& candidate) { return evaluate_retest(response, candidate); };
  };
  context_.state.may_have_jobs = true;
  const auto error = catch_error([&] {
    context_.make_node_manager().run_return_transaction(batch, batch.candidates, context_.config.account.name, log,
                                                        retest_batch);
  });
  record_transaction_end(log.new_changes, response, error);
  return response.is_finished;
}

// Cancels the jobs afterwards. Returns an empty response unless the worker finished, so that no node is returned.
WorkerResponse RetestScheduler::run_retest(const std::expected<void, std::string>& preparation) {
  const ReturnBatch& batch = context_.state.return_batch;
  WorkerResponse response;
  try {
    if (!preparation) throw SystemError("{}", preparation.error());
    wait_until_responding();
    if (!context_.is_stopping()) {
      response =
          context_.send_request({.kind = WorkerRequest::Kind::retest, .nodes = batch.nodes, .return_batch = batch},
                                fmt::format("retesting {} in {}", compress_hosts(batch.nodes), batch.reservation));
    }
  } catch (const Error& error) {
    response.error = error.what();
  }
  const bool is_usable = context_.check_worker_response(response, kRetestSubject);
  if (is_usable) context_.alerts.set_alert({AlertKind::tests, kRetestSubject}, response.error);
  context_.cancel_jobs();
  return is_usable ? response : WorkerResponse();
}

// Slurm marks an undrained node as not responding until the controller next pings it. Waits at most `max_wait`.
void RetestScheduler::wait_until_responding() {
  const SteadyTime deadline = context_.clock.get_steady_time() + context_.settings.max_wait;
  Duration interval(50);
  for (const NodeChange& change : context_.state.return_changes) {
    const auto is_ping_pending = [&] {
      const auto node = context_.controller.load_node(change.node);
      return node && node->state.has_any_flag(NodeState::not_responding) && node->state.base != NodeState::Base::down;
    };
    while (is_ping_pending() && context_.clock.get_steady_time() < deadline && context_.wait_for(interval))
      interval = std::min(interval * 2, Duration(1000));
  }
}

// `changes` are the outcomes for the candidates. After an `error` they may be incomplete, and the next cycle recovers.
void RetestScheduler::record_transaction_end(const std::vector<NodeChange>& changes, const WorkerResponse& response,
                                             const std::optional<std::string>& error) {
  std::optional<std::string> alert_message;
  if (error) {
    const ReturnBatch& batch = context_.state.return_batch;
    context_.state.may_have_reservation = true;  // the controller can also execute a request that timed out
    alert_message =
        fmt::format("{} stays, to keep users off {}: {}", batch.reservation, compress_hosts(batch.nodes), *error);
  }
  for (const NodeChange& change : changes) {
    if (change.kind == NodeChange::Kind::returned) {
      record_returned_node(change.node, response.run_directory);
    } else {
      report_unreturned_node(change, response);
    }
  }
  context_.alerts.set_alert({AlertKind::reservation}, alert_message);
  context_.is_availability_stale = true;
  std::ignore = context_.save_state();
}

void RetestScheduler::record_returned_node(const std::string& node, const std::string& run_directory) {
  ClusterServiceState& state = context_.state;
  NodeDrainHistory& history = state.drain_histories[node];
  // A retest runs every suite group.
  for (auto& [group, histories] : state.test_histories)
    histories[node] = {.attempted_at = history.retested_at, .tested_at = history.retested_at};
  history = {.drained_at = history.drained_at, .return_times = history.return_times};
  record_return(history.return_times, get_flap_policy(context_.settings), context_.clock.get_wall_time());
  ++state.return_count;
  const auto candidate = std::ranges::find(state.return_batch.candidates, node, &ReturnCandidate::node);
  context_.publish_node_event(ServiceEvent::Kind::returned, node, candidate->reason, run_directory);
}

void RetestScheduler::report_unreturned_node(const NodeChange& change, const WorkerResponse& response) {
  const NodeTestResult* result = find_node_result(response, change.node);
  std::string cause = result != nullptr ? result->message : "its retest did not finish";
  if (result != nullptr && result->kind == NodeTestResult::Kind::failed) {
    context_.has_failed_node = true;
    cause = change.reason;
  } else {
    context_.has_untested_node = true;
  }
  if (change.kind == NodeChange::Kind::unchanged) {
    context_.report_unchanged_node(change, response.run_directory);
  } else {
    context_.write_log(LogLevel::notice, fmt::format("{} stays drained: {}", change.node, cause));
  }
}

}  // namespace slurm_rt::service
