// The daemon's main thread. It starts one thread for each cluster, reloads the configuration, notifies the systemd
// watchdog, and writes the status and the metrics.

#include "slurm_rt/service/daemon/service.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <future>
#include <list>
#include <thread>

#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/base/path_security.h"
#include "slurm_rt/service/daemon/cluster_monitor.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt::service {
namespace {

using namespace std::chrono_literals;

// Longer than any sequence of calls that a monitor makes between two heartbeats.
constexpr Duration kMonitorHeartbeatTimeout = 15min;

std::atomic<bool> is_reload_requested{false};

void sleep_until_stopped(SteadyClock::duration timeout, const std::stop_token& stop_token) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_token, timeout, [] { return false; });
}

struct MonitorThread {
  LibslurmController controller;
  ClusterMonitor monitor;
  std::shared_future<ExitStatus> exit_status;
  std::jthread thread;  // last, so that it is stopped and joined before the other members are destroyed

  MonitorThread(const ServiceConfig& config, const ClusterTarget& target, WorkerClient& worker,
                ServiceStateStore& store, EventSink& event_sink)
      : controller(target.address, config.invocation.mock_file),
        monitor(config, target,
                {.controller = controller,
                 .clock = get_system_clock(),
                 .worker = worker,
                 .store = store,
                 .event_sink = event_sink,
                 .sleep_interruptibly = sleep_until_stopped,
                 .audit_file = config.state_directory / "audit.jsonl"}) {}

  void start_thread() {
    std::packaged_task<ExitStatus(std::stop_token)> task(std::bind_front(&ClusterMonitor::run_loop, &monitor));
    exit_status = task.get_future();
    thread = std::jthread(std::move(task));
  }

  [[nodiscard]] bool has_ended(Duration timeout = 0ms) const {
    return exit_status.wait_for(timeout) == std::future_status::ready;
  }
};

class Daemon {
 public:
  explicit Daemon(const Invocation& invocation)
      : config_(load_service_config(invocation)), store_(config_.state_directory) {
    prepare_worker(config_);
  }

  ExitStatus run_loop() {
    const bool is_once = config_.invocation.is_once;
    start_monitors();
    notify_systemd("READY=1");
    while (get_interrupt_count() == 0 && !poll_monitors()) {
      if (is_reload_requested.exchange(false) && !is_once) reload_config();
    }
    notify_systemd("STOPPING=1");
    const ExitStatus worst_status = stop_monitors();
    write_status(false);
    if (is_once) return get_interrupt_count() > 0 ? ExitStatus::interrupted : worst_status;
    event_sink_.write_log(LogLevel::info, "stopped");
    return ExitStatus::passed;
  }

 private:
  void start_monitors() {
    store_.load_states();
    // All monitors claim their states by address before any starts, so that none claims another's by name.
    for (const ClusterTarget& target : config_.targets)
      threads_.emplace_back(config_, target, worker_, store_, event_sink_);
    if (!config_.invocation.is_once) {
      event_sink_.write_log(LogLevel::info, fmt::format("serving {} as {}{}", format_count(threads_.size(), "cluster"),
                                                        config_.account.name,
                                                        config_.settings.report_only ? ", and only reporting" : ""));
    }
    write_status(true);
    for (MonitorThread& thread : threads_) thread.start_thread();
  }

  // Waits up to 100 ms. Every 500 ms, notifies the watchdog and updates the status. Returns true if all monitors have
  // ended, and otherwise rethrows the exception of one that has.
  bool poll_monitors() {
    const auto running =
        std::ranges::find_if(threads_, [](const MonitorThread& thread) { return !thread.has_ended(); });
    if (running == threads_.end()) return true;
    if (running->has_ended(100ms) || SteadyClock::now() < next_watchdog_time_) return false;
    next_watchdog_time_ = SteadyClock::now() + 500ms;
    bool is_alive = true;
    for (const MonitorThread& thread : threads_) {
      if (thread.has_ended()) thread.exit_status.get();
      if (thread.monitor.get_heartbeat_age() >= kMonitorHeartbeatTimeout) is_alive = false;
    }
    if (is_alive) notify_systemd("WATCHDOG=1");
    write_status(true);
    return false;
  }

  // Returns the worst exit status.
  ExitStatus stop_monitors() {
    for (MonitorThread& thread : threads_) thread.thread.request_stop();
    while (!poll_monitors()) {
    }
    for (const ExitStatus status : {ExitStatus::failed, ExitStatus::system_error, ExitStatus::untested}) {
      if (std::ranges::any_of(threads_,
                              [&](const MonitorThread& thread) { return thread.exit_status.get() == status; }))
        return status;
    }
    return ExitStatus::passed;
  }

  void reload_config() {
    auto pending_config = std::async(std::launch::async, [&] {
      ServiceConfig config = load_service_config(config_.invocation);
      if (config.state_directory != config_.state_directory) throw UsageError("a new state_dir requires a restart");
      prepare_worker(config);
      return config;
    });
    while (pending_config.wait_for(0ms) != std::future_status::ready) poll_monitors();
    ServiceConfig new_config;
    if (const auto error = catch_error([&] { new_config = pending_config.get(); })) {
      reload_error_ = sanitize_text(join(split(*error, "\n"), "; "));
      event_sink_.publish_event({.kind = ServiceEvent::Kind::alert_raised,
                                 .reason = "keeping the old configuration: " + *reload_error_,
                                 .alert = AlertKind::config});
      return;
    }
    if (reload_error_) {
      event_sink_.publish_event(
          {.kind = ServiceEvent::Kind::alert_cleared, .reason = *reload_error_, .alert = AlertKind::config});
      reload_error_.reset();
    }
    // Configuration management may reload often, and a restart each time would keep a long test from finishing.
    if (new_config.site_text == config_.site_text &&
        std::ranges::equal(new_config.targets, config_.targets, {}, &ClusterTarget::address, &ClusterTarget::address)) {
      event_sink_.write_log(LogLevel::info, "reloaded; the site file is unchanged");
      return;
    }
    stop_monitors();
    threads_.clear();
    config_ = std::move(new_config);
    start_monitors();
    event_sink_.write_log(LogLevel::notice, "reloaded");
  }

  // Writes the files if the status has changed, and otherwise every 30 s. Logs a write error unless the previous call
  // had one too.
  void write_status(bool is_running) {
    ServiceStatus status{.is_running = is_running,
                         .is_mock = !config_.invocation.mock_file.empty(),
                         .is_report_only = config_.settings.report_only,
                         .pid = getpid(),
                         .reload_error = reload_error_};
    for (const MonitorThread& thread : threads_) status.clusters.push_back(thread.monitor.get_status());
    std::string status_text = encode_status(status);
    if (status_text == last_status_text_ && SteadyClock::now() < next_rewrite_time_) return;
    status.updated_at = get_wall_time();
    const bool should_log_error = !has_write_error_;
    has_write_error_ = false;
    const auto write_output = [&](const fs::path& file, const std::string& content) {
      const auto error = catch_error([&] { write_file_in_untrusted_directory(file, content, 0644); });
      if (!error) return;
      has_write_error_ = true;
      if (should_log_error) event_sink_.write_log(LogLevel::error, *error);
    };
    const fs::path metrics_file = config_.settings.metrics_file;
    write_output(config_.state_directory / "status.json", encode_status(status));
    write_output(metrics_file.empty() ? config_.state_directory / "metrics.prom" : metrics_file,
                 format_metrics(status));
    last_status_text_ = std::move(status_text);
    next_rewrite_time_ = SteadyClock::now() + 30s;
  }

  ServiceConfig config_;
  FileStateStore store_;
  SubprocessWorkerClient worker_{config_};
  SystemEventSink event_sink_{config_};
  std::list<MonitorThread> threads_;
  std::optional<std::string> reload_error_;
  std::string last_status_text_;  // without `updated_at`
  bool has_write_error_ = false;
  SteadyTime next_watchdog_time_;
  SteadyTime next_rewrite_time_;
};

}  // namespace

int run_service(const Invocation& invocation) {
  umask(022);
  install_interrupt_handlers();
  std::signal(SIGHUP, [](int) { is_reload_requested = true; });
  return std::to_underlying(Daemon(invocation).run_loop());
}

}  // namespace slurm_rt::service
