#include "slurm_rt/service/daemon/cluster_monitor.h"

#include <algorithm>

namespace slurm_rt::service {

ClusterMonitor::ClusterMonitor(const ServiceConfig& config, const ClusterTarget& target,
                               ClusterDependencies dependencies)
    : context_(config, target, std::move(dependencies)), retest_scheduler_(context_) {
  for (std::size_t index = 0; index < config.settings.suites.size(); ++index)
    sweep_schedulers_.emplace_back(context_, index);
  if (auto state = context_.store.claim_by_address(target.address)) adopt_state(std::move(*state));
  context_.set_activity("starting");
}

ExitStatus ClusterMonitor::run_loop(std::stop_token stop_token) {
  context_.stop_token = std::move(stop_token);
  while (!context_.is_stopping()) {
    if (run_cycle()) continue;
    if (context_.config.invocation.is_once) break;
    context_.wait_for(context_.settings.poll);
  }
  return get_exit_status();
}

bool ClusterMonitor::run_cycle() {
  context_.is_availability_stale = true;
  context_.update_status([](ClusterStatus& status) { ++status.cycle_count; });
  const bool has_progress = refresh_snapshot() && run_schedulers();
  if (context_.has_unsaved_state) std::ignore = context_.save_state();
  context_.set_activity("waiting");
  return has_progress;
}

// Keeps the alerts that were raised before the cluster's name was known. Removes the histories and alerts of suite
// groups that are no longer configured.
void ClusterMonitor::adopt_state(ClusterServiceState state) {
  state.alerts.merge(context_.state.alerts);
  Strings subjects = {kRetestSubject};
  for (const SuiteGroup& group : context_.settings.suites) {
    subjects.push_back(group.get_name());
    state.test_histories.try_emplace(group.get_name());
  }
  std::erase_if(state.test_histories, [&](const auto& entry) { return !std::ranges::contains(subjects, entry.first); });
  context_.state = std::move(state);
  context_.alerts.retain_subjects(subjects);
}

// Does nothing unless the snapshot is stale. Makes three requests, and one more for the cluster's name until that is
// known. Returns false if the controller does not respond or a stop is requested.
bool ClusterMonitor::refresh_snapshot() {
  if (context_.is_stopping()) return false;
  if (!context_.is_availability_stale) return true;
  context_.record_heartbeat();
  ClusterServiceState& state = context_.state;
  ClusterAvailability& availability = context_.availability;
  const auto error = catch_error([&] {
    Controller& controller = context_.controller;
    if (state.cluster_name.empty())
      adopt_state(context_.store.claim_by_name(controller.load_snapshot().name, context_.target.address));
    ClusterSnapshot snapshot;
    snapshot.partitions = controller.load_partitions();
    const WallTime request_time = context_.clock.get_wall_time();
    static_cast<NodeList&>(snapshot) = controller.load_nodes();
    snapshot.reservations = controller.load_reservations();
    availability = ClusterAvailability(std::move(snapshot), request_time, context_.target, context_.settings);
  });
  if (error) {
    if (!context_.is_stopping()) context_.alerts.set_alert({AlertKind::controller}, error);
    return false;
  }
  context_.is_availability_stale = false;
  // The nodes of an unfinished return transaction are undrained, but not in service.
  if (!state.may_have_reservation &&
      update_histories(state, availability.cluster, context_.settings, availability.time))
    context_.has_unsaved_state = true;
  context_.alerts.clear_alert({AlertKind::controller});
  if (availability.managed_ids.empty()) {
    context_.alerts.set_alert({AlertKind::nodes}, "the site file selects no node; check its partitions and options");
  } else {
    context_.alerts.clear_alert({AlertKind::nodes});
  }
  context_.update_status([&](ClusterStatus& status) { availability.fill_status(state, context_.settings, status); });
  return true;
}

bool ClusterMonitor::run_schedulers() {
  retest_scheduler_.check_reservations();
  const ClusterServiceState& state = context_.state;
  if ((state.may_have_jobs || state.may_have_reservation) && context_.verify_cluster_name()) {
    context_.cancel_jobs();
    if (state.may_have_reservation) retest_scheduler_.recover_transaction();
  }
  bool has_progress = refresh_snapshot() && retest_scheduler_.retest_due_nodes();
  for (SweepScheduler& scheduler : sweep_schedulers_) {
    if (refresh_snapshot() && scheduler.test_due_nodes()) has_progress = true;
  }
  return has_progress;
}

ExitStatus ClusterMonitor::get_exit_status() const {
  if (context_.has_failed_node) return ExitStatus::failed;
  if (context_.alerts.has_alert_except(AlertKind::drain_limit)) return ExitStatus::system_error;
  if (!context_.state.alerts.empty()) return ExitStatus::failed;
  return context_.has_untested_node ? ExitStatus::untested : ExitStatus::passed;
}

}  // namespace slurm_rt::service
