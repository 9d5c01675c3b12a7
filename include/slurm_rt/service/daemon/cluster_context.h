#pragma once

// The state and the operations that the monitor of one cluster shares with its schedulers.

#include <atomic>
#include <set>
#include <stop_token>

#include "slurm_rt/node_control/node_state_manager.h"
#include "slurm_rt/service/daemon/cluster_availability.h"
#include "slurm_rt/service/daemon/state_store.h"
#include "slurm_rt/service/daemon/worker_client.h"

namespace slurm_rt::service {

// The subject of a retest's alerts. That of a sweep is the name of its suite group.
inline constexpr const char* kRetestSubject = "returns";

// All I/O of a monitor, which unit tests replace with fakes.
struct ClusterDependencies {
  Controller& controller;
  Clock& clock;
  WorkerClient& worker;
  ServiceStateStore& store;
  EventSink& event_sink;
  // Sleeps for the duration, or until a stop is requested.
  std::function<void(SteadyClock::duration, const std::stop_token&)> sleep_interruptibly;
  fs::path audit_file;  // empty to write none
};

// Only the monitor's thread may use it, except for get_status() and get_heartbeat_age().
class ClusterContext : public ClusterDependencies {
 public:
  ClusterContext(const ServiceConfig& service_config, const ClusterTarget& cluster_target,
                 ClusterDependencies dependencies);

  // Requests the cluster's name, because `state` may have been claimed by an address that leads elsewhere by now.
  // Raises an alert and returns false unless it matches.
  bool verify_cluster_name();
  // On failure, raises the `disk` alert.
  std::expected<void, std::string> save_state();
  [[nodiscard]] NodeStateManager make_node_manager();

  // Logs `activity` and shows it in the status, unless it is empty.
  WorkerResponse send_request(WorkerRequest request, const std::string& activity = "");
  // Returns false if a stop is requested or the worker did not finish. In the second case, raises the `tests` alert and
  // suspends `subject` for up to a minute, or for good with --once. No node is marked as failed.
  bool check_worker_response(const WorkerResponse& response, const std::string& subject);
  [[nodiscard]] bool is_suspended(const std::string& subject) const;
  // Does nothing unless `state.may_have_jobs`.
  void cancel_jobs();

  // Keeps the heartbeat going. Returns false, early, if a stop is requested.
  bool wait_for(Duration duration);
  [[nodiscard]] bool is_stopping() const { return stop_token.stop_requested(); }
  void record_heartbeat() { last_heartbeat_ = clock.get_steady_time(); }
  [[nodiscard]] SteadyClock::duration get_heartbeat_age() const {
    return clock.get_steady_time() - last_heartbeat_.load();
  }

  // These add the cluster's name.
  void write_log(LogLevel level, std::string_view message);
  void publish_node_event(ServiceEvent::Kind kind, const std::string& node, const std::string& reason,
                          const std::string& run_directory);
  // Logs a change of the kind `unchanged`, or publishes `hold` if the node was drained while down.
  void report_unchanged_node(const NodeChange& change, const std::string& run_directory);

  void update_status(const std::function<void(ClusterStatus&)>& update);
  // Also copies the counters and the alerts of `state` to the status.
  void set_activity(const std::string& activity, std::size_t testing_count = 0);
  [[nodiscard]] ClusterStatus get_status() const;

  const ServiceConfig& config;
  const ServiceSettings& settings;
  const ClusterTarget& target;
  std::stop_token stop_token;
  ClusterServiceState state;
  bool has_unsaved_state = false;
  AlertSet alerts;
  ClusterAvailability availability;
  bool is_availability_stale = true;
  // For --once:
  std::set<std::string> nodes_excluded_from_retest;  // this process has drained or retested them
  bool has_failed_node = false;
  bool has_untested_node = false;

 private:
  void publish_event(ServiceEvent event);

  std::map<std::string, SteadyTime> retry_after_;  // by subject
  std::atomic<SteadyTime> last_heartbeat_;
  mutable std::mutex status_mutex_;
  ClusterStatus status_;
};

// Returns the drain for `result.failed_test`. The worker controls only the test's name and the message.
NodeDrainRequest make_drain_request(const NodeTestResult& result);

// Calls `action`, and returns the message of the Error that it throws, if any.
std::optional<std::string> catch_error(const std::function<void()>& action);

}  // namespace slurm_rt::service
