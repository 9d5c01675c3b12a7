#include "slurm_rt/service/daemon/cluster_context.h"

#include <algorithm>

namespace slurm_rt::service {

ClusterContext::ClusterContext(const ServiceConfig& service_config, const ClusterTarget& cluster_target,
                               ClusterDependencies dependencies)
    : ClusterDependencies(std::move(dependencies)),
      config(service_config),
      settings(config.settings),
      target(cluster_target),
      alerts(state.alerts, [this](ServiceEvent event) {
        publish_event(std::move(event));
        has_unsaved_state = true;
      }) {
  record_heartbeat();
  status_.name = target.address.name.empty() ? target.address.slurm_conf : target.address.name;
  if (status_.name.empty()) status_.name = "local";
}

bool ClusterContext::verify_cluster_name() {
  std::string name;
  if (const auto error = catch_error([&] { name = controller.load_snapshot().name; })) {
    if (!is_stopping()) alerts.set_alert({AlertKind::controller}, error);
    return false;
  }
  if (name != state.cluster_name) {
    alerts.set_alert({AlertKind::cluster},
                     fmt::format("slurm.conf now leads to {}; correct it, or move cluster-{}.json out of {}", name,
                                 state.cluster_name, config.state_directory.string()));
    return false;
  }
  alerts.clear_alert({AlertKind::cluster});
  return true;
}

std::expected<void, std::string> ClusterContext::save_state() {
  if (state.cluster_name.empty()) return std::unexpected("the cluster's name is not known");
  const AlertKey alert_key{AlertKind::disk};
  // A successful write ends that alert, so it is never stored.
  auto disk_alert = state.alerts.extract(alert_key.to_string());
  std::expected<void, std::string> result;
  std::optional<std::string> alert_message;
  try {
    store.save_state(state);
  } catch (const SystemError& error) {
    result = std::unexpected(error.what());
    alert_message = fmt::format("{}; no node is tested until the state can be saved", error.what());
  }
  state.alerts.insert(std::move(disk_alert));
  alerts.set_alert(alert_key, alert_message);
  has_unsaved_state = !result;
  return result;
}

// A full disk must not prevent the drain of a bad node, so an audit line that cannot be written goes to the log.
NodeStateManager ClusterContext::make_node_manager() {
  const auto log_audit_line = [this](const std::string& line, const SystemError& /*error*/) {
    event_sink.write_log(LogLevel::error, fmt::format("not in audit.jsonl: {}", trim(line)));
  };
  return {
      controller,
      clock,
      {.file = audit_file, .cluster = state.cluster_name, .requester = "service", .on_write_failure = log_audit_line}};
}

WorkerResponse ClusterContext::send_request(WorkerRequest request, const std::string& activity) {
  if (!activity.empty()) {
    write_log(LogLevel::info, activity);
    set_activity(activity, request.nodes.size());
  }
  request.address = target.address;
  const bool is_interruptible = request.kind != WorkerRequest::Kind::cancel_jobs;
  return worker.send_request(std::move(request), [&] {
    record_heartbeat();
    return is_interruptible && is_stopping();
  });
}

bool ClusterContext::check_worker_response(const WorkerResponse& response, const std::string& subject) {
  if (is_stopping()) return false;
  if (response.is_finished) return true;
  alerts.set_alert({AlertKind::tests, subject}, response.error.value_or("the run was cancelled"));
  const Duration delay = std::min<Duration>(settings.get_min_interval(), std::chrono::minutes(1));
  retry_after_[subject] = config.invocation.is_once ? SteadyTime::max() : clock.get_steady_time() + delay;
  return false;
}

bool ClusterContext::is_suspended(const std::string& subject) const {
  const auto entry = retry_after_.find(subject);
  return entry != retry_after_.end() && clock.get_steady_time() < entry->second;
}

void ClusterContext::cancel_jobs() {
  if (!state.may_have_jobs) return;
  const WorkerResponse response = send_request({.kind = WorkerRequest::Kind::cancel_jobs});
  if (response.is_finished) {
    alerts.clear_alert({AlertKind::jobs});
  } else {
    alerts.set_alert({AlertKind::jobs}, "jobs may be left in the queue: " + response.error.value_or(""));
  }
  state.may_have_jobs = !response.is_finished;
  has_unsaved_state = true;
  is_availability_stale = true;
}

bool ClusterContext::wait_for(Duration duration) {
  constexpr SteadyClock::duration kHeartbeatInterval = std::chrono::minutes(1);
  const SteadyTime deadline = clock.get_steady_time() + duration;
  while (!is_stopping() && clock.get_steady_time() < deadline) {
    sleep_interruptibly(std::min(deadline - clock.get_steady_time(), kHeartbeatInterval), stop_token);
    record_heartbeat();
  }
  return !is_stopping();
}

void ClusterContext::write_log(LogLevel level, std::string_view message) {
  event_sink.write_log(level, fmt::format("{}: {}", state.cluster_name, message));
}

void ClusterContext::publish_event(ServiceEvent event) {
  event.cluster = state.cluster_name.empty() ? get_status().name : state.cluster_name;
  event_sink.publish_event(event);
  record_heartbeat();
}

void ClusterContext::publish_node_event(ServiceEvent::Kind kind, const std::string& node, const std::string& reason,
                                        const std::string& run_directory) {
  publish_event({.kind = kind, .node = node, .reason = reason, .run_directory = run_directory});
}

void ClusterContext::report_unchanged_node(const NodeChange& change, const std::string& run_directory) {
  if (change.is_drained_while_down) {
    publish_node_event(ServiceEvent::Kind::hold, change.node, change.reason, run_directory);
  } else {
    write_log(LogLevel::notice, change.reason);
  }
}

void ClusterContext::update_status(const std::function<void(ClusterStatus&)>& update) {
  const std::scoped_lock lock(status_mutex_);
  update(status_);
}

void ClusterContext::set_activity(const std::string& activity, std::size_t testing_count) {
  const std::scoped_lock lock(status_mutex_);
  if (!state.cluster_name.empty()) status_.name = state.cluster_name;
  status_.activity = activity;
  status_.testing_count = testing_count;
  status_.drain_count = state.drain_count;
  status_.return_count = state.return_count;
  status_.alerts = state.alerts;
}

ClusterStatus ClusterContext::get_status() const {
  const std::scoped_lock lock(status_mutex_);
  return status_;
}

NodeDrainRequest make_drain_request(const NodeTestResult& result) {
  const DrainReason reason{.owner = {DrainOwner::Kind::test, result.failed_test.value()}, .message = result.message};
  return {.node = result.node, .request = {.reason = reason}};
}

std::optional<std::string> catch_error(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace slurm_rt::service
