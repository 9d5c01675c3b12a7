#include "slurm_rt/service/daemon/notifications.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "slurm_rt/base/error.h"

namespace slurm_rt::service {
namespace {

struct EventFormat {
  std::string_view name;
  LogLevel level;
  std::string_view log_label;
};

EventFormat get_event_format(ServiceEvent::Kind kind) {
  constexpr auto kFormats = std::to_array<EventFormat>({{"drain", LogLevel::warning, "drained"},
                                                        {"hold", LogLevel::error, "held for an administrator"},
                                                        {"would_drain", LogLevel::warning, "would drain"},
                                                        {"suspect", LogLevel::warning, "suspect"},
                                                        {"return", LogLevel::notice, "returned"},
                                                        {"alert", LogLevel::error, "alert"},
                                                        {"alert_over", LogLevel::notice, "alert over"}});
  return kFormats.at(std::to_underlying(kind));
}

bool is_stderr_journal() {
  const char* stream = getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

void run_event_command(const ServiceConfig& config, const ServiceEvent& event) {
  Command command{.argv = {"/bin/sh", "-c", config.settings.on_event},
                  .environment = make_clean_environment(),
                  .timeout = std::chrono::seconds(30),
                  .output_limit = 2000};
  command.environment.insert({{"SLURM_RT_EVENT", std::string(get_event_name(event.kind))},
                              {"SLURM_RT_CLUSTER", event.cluster},
                              {"SLURM_RT_NODE", event.node},
                              {"SLURM_RT_REASON", sanitize_text(event.reason)},
                              {"SLURM_RT_ALERT", std::string(event.alert ? get_alert_name(*event.alert) : "")},
                              {"SLURM_RT_RUN", event.run_directory},
                              {"SLURM_RT_IS_MOCK", config.invocation.mock_file.empty() ? "0" : "1"}});
  const auto [status, output, is_truncated] = run_command(command);
  if (status == 0) return;
  throw SystemError("{}: {}", status ? fmt::format("exit status {}", *status) : "stopped after 30s", trim(output));
}

}  // namespace

std::string_view get_alert_name(AlertKind kind) {
  constexpr std::array kNames = {"config", "controller",  "cluster",          "nodes", "disk", "tests", "jobs", "cap",
                                 "drain",  "reservation", "stray_reservation"};
  return kNames.at(std::to_underlying(kind));
}

std::string_view get_event_name(ServiceEvent::Kind kind) {
  return get_event_format(kind).name;
}

void SystemEventSink::write_log(LogLevel level, std::string_view message) {
  static const bool is_journal = is_stderr_journal();
  const std::string prefix = is_journal ? fmt::format("<{}>", std::to_underlying(level)) : "slurm-rt: ";
  std::fputs(fmt::format("{}{}\n", prefix, sanitize_text(message, 4000)).c_str(), stderr);
}

void SystemEventSink::publish_event(const ServiceEvent& event) {
  const auto [name, level, log_label] = get_event_format(event.kind);
  const std::string prefix = event.cluster.empty() ? "" : event.cluster + ": ";
  const std::string subject = event.alert ? fmt::format("({})", get_alert_name(*event.alert)) : event.node;
  write_log(level, fmt::format("{}{} {}: {}", prefix, log_label, subject, event.reason));
  try {
    if (!config_.settings.on_event.empty()) run_event_command(config_, event);
  } catch (const SystemError& error) {
    write_log(LogLevel::error, fmt::format("on_event failed for {}: {}", name, error.what()));
  }
}

void notify_systemd(std::string_view state) {
  const char* variable = getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';
  const FileDescriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

}  // namespace slurm_rt::service
