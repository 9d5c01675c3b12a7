#pragma once

// A ClusterMonitor whose controller, clock, worker, state store and event sink are all in memory.

#include "slurm_rt/service/daemon/cluster_monitor.h"
#include "support/fake_clock.h"
#include "support/fake_controller.h"

namespace slurm_rt::service {

using namespace std::chrono_literals;

inline constexpr WallTime kNow = FakeClock::kStartTime;
inline constexpr const char* kDiskReason = "slurm-rt:test:disk: exit status 1";

// Fails the test "disk" on `failing_nodes`, and passes all other nodes.
class FakeWorker final : public WorkerClient {
 public:
  Strings failing_nodes;
  std::size_t min_batch_size = 1;
  Strings runs;  // such as "sweep n[1-8]" and "retest n2", in order
  unsigned cancel_count = 0;
  // Called with the response to each request of the key's kind.
  std::map<WorkerRequest::Kind, std::function<void(WorkerResponse&)>> response_hooks;

  WorkerResponse send_request(WorkerRequest request, const std::function<bool()>& /*should_stop*/) override {
    using enum WorkerRequest::Kind;
    WorkerResponse response{.min_batch_size = min_batch_size, .is_finished = true};
    if (request.kind == cancel_jobs) ++cancel_count;
    if (request.kind == plan_return) {
      for (const auto& node : request.nodes) response.node_results.push_back({node, NodeTestResult::Kind::ready});
    } else if (request.kind == sweep || request.kind == retest) {
      runs.push_back((request.kind == sweep ? "sweep " : "retest ") + compress_hosts(request.nodes));
      for (const auto& node : request.nodes) response.node_results.push_back(make_result(node));
    }
    if (response_hooks.contains(request.kind)) response_hooks[request.kind](response);
    return response;
  }

 private:
  [[nodiscard]] NodeTestResult make_result(const std::string& node) const {
    if (!std::ranges::contains(failing_nodes, node)) return {node, NodeTestResult::Kind::passed};
    return {.node = node, .kind = NodeTestResult::Kind::failed, .failed_test = "disk", .message = "exit status 1"};
  }
};

class FakeStateStore final : public ServiceStateStore {
 public:
  std::optional<ClusterServiceState> saved_state;
  bool is_full = false;

  std::optional<ClusterServiceState> claim_by_address(const ClusterAddress& /*address*/) override {
    return saved_state;
  }

  ClusterServiceState claim_by_name(const std::string& cluster_name, const ClusterAddress& /*address*/) override {
    return {.cluster_name = cluster_name};
  }

  void save_state(const ClusterServiceState& state) override {
    if (is_full) throw SystemError("No space left on device");
    saved_state = state;
  }
};

class FakeEventSink final : public EventSink {
 public:
  std::string events;  // such as "drain n1, alert cap"
  std::string log;

  void write_log(LogLevel /*level*/, std::string_view message) override { log += fmt::format("{}\n", message); }

  void publish_event(const ServiceEvent& event) override {
    events += fmt::format("{}{} {}", events.empty() ? "" : ", ", get_event_name(event.kind),
                          event.alert ? get_alert_name(*event.alert) : std::string_view(event.node));
  }
};

// Has the idle nodes n1 to n8, and the suite group "smoke" with an interval of 1 hour.
struct MonitorFixture {
  FakeController controller{8};
  FakeClock clock;
  FakeWorker worker;
  FakeStateStore store;
  FakeEventSink sink;
  ServiceConfig config;
  ServiceSettings& settings = config.settings;
  ClusterTarget target{.partitions = {{}}};
  std::optional<ClusterMonitor> monitor;

  MonitorFixture() { settings.suites = {{.interval = 1h}}; }

  // Replaces the monitor as a restart of the service would: only the saved state survives.
  void restart_monitor() {
    const auto advance_clock = [this](SteadyClock::duration duration, const std::stop_token&) {
      clock.sleep_for(duration);
    };
    monitor.emplace(config, target, ClusterDependencies{controller, clock, worker, store, sink, advance_clock});
  }

  // Advances the clock by `delay` first. Afterwards `sink.events` and `worker.runs` are those of this cycle.
  bool run_cycle(SteadyClock::duration delay = 1s) {
    if (!monitor) restart_monitor();
    clock.elapsed += delay;
    sink.events.clear();
    worker.runs.clear();
    return monitor->run_cycle();
  }

  ExitStatus run_once() {
    config.invocation.is_once = true;
    restart_monitor();
    return monitor->run_loop({});
  }

  [[nodiscard]] std::string get_runs() const { return join(worker.runs, ", "); }
  [[nodiscard]] std::string get_alert(const std::string& key) const { return monitor->get_status().alerts.at(key); }

  [[nodiscard]] std::string get_drained_nodes() const {
    Strings names;
    for (const Node& node : controller.cluster.nodes) {
      if (node.state.has_any_flag(NodeState::drain)) names.push_back(node.name);
    }
    return compress_hosts(names);
  }
};

}  // namespace slurm_rt::service
