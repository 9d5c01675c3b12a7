// The service's Prometheus metrics. No metric name or label may change.

#include <algorithm>
#include <functional>

#include "slurm_rt/base/prometheus_writer.h"
#include "slurm_rt/service/daemon/service_status.h"

namespace slurm_rt::service {
namespace {

double to_timestamp(const OptionalTime& time) {
  return time ? to_unix_seconds(*time) : 0;
}

void add_cluster_metrics(PrometheusWriter& writer, const ServiceStatus& status) {
  const auto add_metric = [&](std::string_view name, std::string_view help, auto get_value) {
    writer.add_family(name, help);
    for (const auto& cluster : status.clusters)
      writer.add_sample(std::invoke(get_value, cluster), {format_metric_label("cluster", cluster.name)});
  };
  add_metric("last_look_timestamp_seconds", "When the nodes were last listed.",
             [](const ClusterStatus& cluster) { return to_timestamp(cluster.snapshot_at); });
  add_metric("cycles_total", "Cycles since the service started.", &ClusterStatus::cycle_count);
  add_metric("drains_total", "Nodes drained.", &ClusterStatus::drain_count);
  add_metric("returns_total", "Nodes returned.", &ClusterStatus::return_count);
  add_metric("nodes", "The nodes that the service manages.", &ClusterStatus::node_count);
  add_metric("testing_nodes", "The nodes under test.", &ClusterStatus::testing_count);

  writer.add_family("drained_nodes", "The nodes that a test has drained.");
  for (const auto& cluster : status.clusters) {
    for (const bool is_held : {false, true}) {
      writer.add_sample(
          std::ranges::count(cluster.drained_nodes, is_held, &DrainedNodeStatus::is_held),
          {format_metric_label("cluster", cluster.name), format_metric_label("held", is_held ? "true" : "false")});
    }
  }
  writer.add_family("alert", "1 for each kind of alert that is active.");
  for (const auto& cluster : status.clusters) {
    std::map<std::string, int> values;
    for (const AlertKind kind : {AlertKind::drain_limit, AlertKind::controller, AlertKind::tests})
      values.emplace(get_alert_name(kind), 0);
    for (const auto& [key, message] : cluster.alerts) values[parse_alert_name(key)] = 1;
    for (const auto& [name, value] : values)
      writer.add_sample(value, {format_metric_label("cluster", cluster.name), format_metric_label("kind", name)});
  }
}

void add_suite_metrics(PrometheusWriter& writer, const ServiceStatus& status) {
  std::vector<std::pair<const SuiteGroupStatus*, std::string>> groups;  // each with its labels
  for (const auto& cluster : status.clusters) {
    for (const auto& group : cluster.suite_groups)
      groups.emplace_back(
          &group, format_metric_label("cluster", cluster.name) + "," + format_metric_label("suite", group.name));
  }
  writer.add_family("suite_nodes", "The nodes in service, by their test status in a suite.");
  for (const auto& [group, labels] : groups) {
    writer.add_sample(group->fresh_count, {labels, format_metric_label("standing", "fresh")});
    writer.add_sample(group->stale_count, {labels, format_metric_label("standing", "stale")});
    writer.add_sample(group->failing_count, {labels, format_metric_label("standing", "failing")});
    writer.add_sample(group->exempt_count, {labels, format_metric_label("standing", "exempt")});
  }
  writer.add_family("suite_every_seconds", "The maximum age of a node's last test.");
  for (const auto& [group, labels] : groups) writer.add_sample(to_seconds(group->interval), {labels});
  writer.add_family("suite_oldest_test_timestamp_seconds",
                    "The earliest last test of a node in service; 0 if one has none.");
  for (const auto& [group, labels] : groups) writer.add_sample(to_timestamp(group->oldest_tested_at), {labels});
}

}  // namespace

std::string format_metrics(const ServiceStatus& status) {
  PrometheusWriter writer("slurm_rt_service");
  const auto add_metric = [&](std::string_view name, std::string_view help, auto value) {
    writer.add_family(name, help);
    writer.add_sample(value);
  };
  add_metric("format", "The version of this set of metrics.", 1);
  add_metric("updated_timestamp_seconds", "When this file was written.", to_unix_seconds(status.updated_at));
  add_metric("config_ok", "0 if a reload was refused and the old configuration runs.", !status.reload_error);
  add_metric("report_only", "1 if the service drains and returns nothing.", status.is_report_only);
  add_cluster_metrics(writer, status);
  add_suite_metrics(writer, status);
  return std::move(writer.text);
}

}  // namespace slurm_rt::service
