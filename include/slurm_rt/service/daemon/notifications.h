#pragma once

// The service's output to its log, to systemd and to the site's `on_event` command.

#include "slurm_rt/service/daemon/service_config.h"

namespace slurm_rt::service {

enum class LogLevel : std::uint8_t { error = 3, warning = 4, notice = 5, info = 6 };  // syslog priorities

enum class AlertKind : std::uint8_t {
  config,             // a reload was refused
  controller,         // the controller does not respond
  cluster,            // the address leads to a cluster with another name
  nodes,              // the site file selects no node
  disk,               // the state cannot be saved
  tests,              // the tests cannot run
  jobs,               // the service's jobs cannot be cancelled
  drain_limit,        // the drain limit or the broken-test rule prevents drains
  drain,              // a node could not be drained
  reservation,        // a return transaction could not be finished
  stray_reservation,  // a reservation of the service is not in its state
};

// Returns the name that the state, the status, the metrics and `on_event` use.
std::string_view get_alert_name(AlertKind kind);

struct ServiceEvent {
  enum class Kind : std::uint8_t { drain, hold, would_drain, suspect, returned, alert_raised, alert_cleared };

  Kind kind = Kind::drain;
  std::string cluster;
  std::string node;
  std::string reason;
  std::optional<AlertKind> alert;
  std::string run_directory;
};

// Returns the value of SLURM_RT_EVENT.
std::string_view get_event_name(ServiceEvent::Kind kind);

class EventSink {
 public:
  virtual ~EventSink() = default;

  virtual void write_log(LogLevel level, std::string_view message) = 0;
  virtual void publish_event(const ServiceEvent& event) = 0;
};

// Logs to standard error, with the priority if that is the systemd journal. For an event it also runs `on_event` and
// waits for it; a failure of that command is only logged. Thread-safe.
class SystemEventSink final : public EventSink {
 public:
  explicit SystemEventSink(const ServiceConfig& config) : config_(config) {}

  void write_log(LogLevel level, std::string_view message) override;
  void publish_event(const ServiceEvent& event) override;

 private:
  const ServiceConfig& config_;
};

// Sends `state`, such as "READY=1". Does nothing outside systemd.
void notify_systemd(std::string_view state);

}  // namespace slurm_rt::service
