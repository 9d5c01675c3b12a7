#include "slurm_rt/node_control/node_state_manager.h"

#include <algorithm>
#include <map>

#include "slurm_rt/base/units.h"

namespace slurm_rt {
namespace {

using ChangeKind = NodeChange::Kind;

// After this many errors in a row the controller is the likely cause, and the remaining nodes are not tried.
constexpr int kMaxConsecutiveErrors = 3;
constexpr Duration kReservationDeleteTimeout = std::chrono::seconds(30);

// Returns the last change of each node. A failed change does not count, because it left the node as it was.
std::map<std::string, NodeChange> get_last_changes(const NodeChangeLog& log) {
  std::map<std::string, NodeChange> last_changes;
  for (const auto& change : log.get_changes()) {
    if (change.kind != ChangeKind::failed) last_changes[change.node] = change;
  }
  return last_changes;
}

NodeChange make_unchanged_record(const NodeWriteResult& result) {
  return {.node = result.before.name,
          .kind = ChangeKind::unchanged,
          .reason = format_decision(result.before, result.decision),
          .is_drained_while_down = result.decision.kind == DrainDecision::Kind::drain_while_down};
}

}  // namespace

void NodeStateManager::drain_nodes(const std::vector<NodeDrainRequest>& drains,
                                   const std::function<void(NodeChange)>& on_change) {
  apply_drains(drains, ChangeKind::drained, on_change);
}

void NodeStateManager::run_return_transaction(const ReturnBatch& batch, const std::vector<ReturnCandidate>& candidates,
                                              const std::string& user, NodeChangeLog& log,
                                              const RetestFunction& retest) {
  std::expected<void, std::string> preparation;
  try {
    create_reservation(batch, user, log);
    undrain_candidates(candidates, log);
  } catch (const Error& error) {
    audit_error(batch.nodes, error.what());
    preparation = std::unexpected(error.what());
  }
  finish_return_transaction(batch, log, retest(preparation));
}

void NodeStateManager::finish_return_transaction(const ReturnBatch& batch, NodeChangeLog& log,
                                                 const ReturnEvaluator& evaluate) {
  auto last_changes = get_last_changes(log);
  std::vector<NodeDrainRequest> drains;
  std::vector<const ReturnCandidate*> passed_candidates;
  for (const ReturnCandidate& candidate : batch.candidates) {
    if (last_changes[candidate.node].kind != ChangeKind::undrained_for_retest) continue;
    if (auto drain = evaluate(candidate)) {
      drains.push_back(std::move(*drain));
    } else {
      passed_candidates.push_back(&candidate);
    }
  }
  apply_drains(drains, ChangeKind::drained_again, [&](NodeChange change) { log.append_change(std::move(change)); });
  for (const ReturnCandidate* candidate : passed_candidates) log.append_change(confirm_return(*candidate));
  delete_reservation(batch);
  log.set_reservation_state(false);
}

void NodeStateManager::apply_drains(const std::vector<NodeDrainRequest>& drains, ChangeKind kind,
                                    const std::function<void(NodeChange)>& on_change) {
  std::string last_error;
  std::size_t failed_count = 0;
  int consecutive_error_count = 0;
  for (const auto& [node, request] : drains) {
    if (consecutive_error_count < kMaxConsecutiveErrors) {
      try {
        const NodeWriteResult result = write_node_state(controller_, audit_log_, node, request);
        const auto drain = get_own_drain(result.after);
        if (drain && drain->owner == request.reason.owner) {
          on_change({node, kind, result.after.reason});
        } else {
          on_change(make_unchanged_record(result));
        }
        consecutive_error_count = 0;
        continue;
      } catch (const Error& error) {
        last_error = error.what();
        audit_error({node}, last_error);
        ++consecutive_error_count;
      }
    }
    on_change({node, ChangeKind::failed, last_error});
    ++failed_count;
  }
  if (failed_count > 0)
    throw SystemError("{} could not be drained: {}", format_count(failed_count, "node"), last_error);
}

void NodeStateManager::create_reservation(const ReturnBatch& batch, const std::string& user, NodeChangeLog& log) {
  ClusterSnapshot cluster = controller_.load_snapshot();
  log.set_reservation_state(true);
  log.sync();
  if (cluster.find_reservation(batch.reservation) == nullptr) {
    audit_log_.append_entry({AuditLog::Action::reserve, batch.nodes, batch.reservation});
    controller_.create_reservation(batch.reservation, batch.nodes, user);
    cluster = controller_.load_snapshot();
  }
  // This machine's clock may be ahead of the controller's, and an administrator may have changed the reservation.
  const Reservation* reservation = cluster.find_reservation(batch.reservation);
  if (reservation == nullptr || reservation->start > cluster.controller_time ||
      !std::ranges::includes(cluster.resolve_hostlist(reservation->nodes), cluster.find_node_ids(batch.nodes)))
    throw SystemError("the reservation {} does not hold all of its nodes now", batch.reservation);
}

void NodeStateManager::undrain_candidates(const std::vector<ReturnCandidate>& candidates, NodeChangeLog& log) {
  const auto record_undrain = [&](const Node& before) {
    log.append_change({before.name, ChangeKind::undrained_for_retest, before.reason});
    log.sync();
  };
  auto last_changes = get_last_changes(log);
  for (const ReturnCandidate& candidate : candidates) {
    const NodeChange& last_change = last_changes[candidate.node];
    const UndrainRequest request{
        .owner = make_restore_request(candidate).request.reason.owner,
        .expected_reason = last_change.kind == ChangeKind::unchanged ? candidate.reason : last_change.reason};
    const NodeWriteResult result = write_node_state(controller_, audit_log_, candidate.node, request, record_undrain);
    if (!result.decision.is_write() && last_change.kind != ChangeKind::undrained_for_retest)
      log.append_change(make_unchanged_record(result));
  }
}

NodeChange NodeStateManager::confirm_return(const ReturnCandidate& candidate) {
  const auto node = controller_.load_node(candidate.node);
  if (!node || node->state.is_out_of_service()) {
    return {candidate.node, ChangeKind::unchanged,
            fmt::format("{} passed, but was taken out of service meanwhile ('{}')", candidate.node,
                        node ? sanitize_text(node->reason, 120) : "it no longer exists")};
  }
  audit_log_.append_entry({AuditLog::Action::return_to_service, {candidate.node}, candidate.reason, &*node});
  return {candidate.node, ChangeKind::returned};
}

void NodeStateManager::delete_reservation(const ReturnBatch& batch) {
  if (controller_.load_snapshot().find_reservation(batch.reservation) == nullptr) return;
  audit_log_.append_entry({AuditLog::Action::unreserve, batch.nodes, batch.reservation});
  const SteadyTime deadline = clock_.get_steady_time() + kReservationDeleteTimeout;
  while (!controller_.try_delete_reservation(batch.reservation)) {
    if (clock_.get_steady_time() >= deadline) {
      throw SystemError("cannot delete the reservation {}: it still has an active job after {}", batch.reservation,
                        format_duration(kReservationDeleteTimeout));
    }
    clock_.sleep_for(Duration(500));
  }
}

void NodeStateManager::audit_error(const Strings& nodes, const std::string& message) const {
  try {
    audit_log_.append_entry({AuditLog::Action::error, nodes, message});
  } catch (const SystemError&) {
    return;  // the caller reports `message`, which may describe this same failure
  }
}

}  // namespace slurm_rt
