// The output of `slurm-rt service status`.

#include <algorithm>
#include <csignal>

#include "slurm_rt/base/error.h"
#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/service/daemon/service_status.h"

namespace slurm_rt::service {
namespace {

// Truncates to whole seconds, and to at least 1.
std::string format_seconds(Seconds duration) {
  return format_duration(std::max(std::chrono::seconds(1), std::chrono::floor<std::chrono::seconds>(duration)));
}

std::string format_suite_group_status(const SuiteGroupStatus& group) {
  std::string text =
      fmt::format("  {}, every {}: {} fresh", group.name, format_seconds(group.interval), group.fresh_count);
  if (group.stale_count > 0) text += fmt::format(", {} stale", group.stale_count);
  if (group.exempt_count > 0) text += fmt::format(", {} with no applicable test", group.exempt_count);
  if (group.failing_count > 0)
    text += fmt::format(", {} failing but in service: {}", group.failing_count, group.failing_hostlist);
  return text + "\n";
}

std::string format_next_retest(const DrainedNodeStatus& node, WallTime now) {
  if (node.is_held) return "held for an administrator";
  if (!node.retest_at) return "not retested";
  return *node.retest_at > now ? "retest in " + format_seconds(*node.retest_at - now) : "retest due";
}

std::string format_cluster_status(const ClusterStatus& cluster, bool is_running, WallTime now) {
  std::string summary = "not reached";
  if (cluster.snapshot_at) {
    summary = fmt::format("{}, seen {} ago", format_count(cluster.node_count, "node"),
                          format_seconds(now - *cluster.snapshot_at));
    if (is_running) summary += "; " + sanitize_text(cluster.activity, 300);
  }
  std::string text = fmt::format("\n{}: {}\n", cluster.name, summary);
  for (const auto& [key, message] : cluster.alerts)
    text += fmt::format("  ALERT ({}) {}\n", parse_alert_name(key), message);
  for (const SuiteGroupStatus& group : cluster.suite_groups) text += format_suite_group_status(group);
  for (const DrainedNodeStatus& node : cluster.drained_nodes)
    text += fmt::format("  {} is drained, {}: {}\n", node.node, format_next_retest(node, now), node.reason);
  return text;
}

std::string format_service_status(const ServiceStatus& status, WallTime now) {
  std::string text = status.is_running ? fmt::format("The service is running, as process {}", status.pid)
                                       : fmt::format("The service is not running; it last ran {} ago",
                                                     format_seconds(now - status.updated_at));
  text += fmt::format("{}{}.\n", status.is_report_only ? " (report only)" : "", status.is_mock ? " (mock)" : "");
  if (status.reload_error) {
    text += fmt::format("ALERT ({}) the last reload was refused: {}\n", get_alert_name(AlertKind::config),
                        *status.reload_error);
  }
  for (const auto& cluster : status.clusters) text += format_cluster_status(cluster, status.is_running, now);
  return text;
}

}  // namespace

StatusReport read_status(const Invocation& invocation, bool is_json) {
  // Only `state_dir` is read, because the status is also needed when the site file is invalid.
  ServiceSettings settings;
  const TomlValue site = load_toml(invocation.site_file);
  const TomlValue* section = site.find("service");
  if (const TomlValue* directory = section != nullptr ? section->find("state_dir") : nullptr)
    settings.state_dir = invocation.site_file.parent_path() / directory->text;
  const fs::path file = get_state_directory(settings, invocation) / "status.json";
  std::error_code error;
  if (!fs::exists(file, error) && !error)
    throw UsageError("the service has not run yet: there is no {}", file.string());

  ServiceStatus status = decode_status(read_file(file, kMaxConfigBytes), file);
  status.is_running = status.is_running && (kill(status.pid, 0) == 0 || errno == EPERM);
  const auto has_alert = [](const ClusterStatus& cluster) { return !cluster.alerts.empty(); };
  return {.text = is_json ? encode_status(status) : format_service_status(status, get_wall_time()),
          .is_running = status.is_running,
          .has_alert = status.reload_error || std::ranges::any_of(status.clusters, has_alert)};
}

}  // namespace slurm_rt::service
