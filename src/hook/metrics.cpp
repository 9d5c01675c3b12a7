#include "metrics.h"

#include "slurm_rt/base/prometheus_writer.h"

namespace slurm_rt::health {

std::string format_metrics(const std::string& node, const CheckRun& run, const CheckHistory& history,
                           bool is_fallback_config) {
  PrometheusWriter writer("slurm_rt_health");
  const std::string node_label = format_metric_label("node", node);
  writer.add_family("format", "The version of this set of metrics.");
  writer.add_sample(1, {node_label});
  writer.add_family("last_run_timestamp_seconds", "When the last periodic run ended.");
  writer.add_sample(to_unix_seconds(run.end_time), {node_label});
  writer.add_family("config_ok", "0 if the configuration is refused and the last good one runs.");
  writer.add_sample(is_fallback_config ? 0 : 1, {node_label});
  writer.add_family("drained", "1 if a check has drained the node.");
  writer.add_sample(history.drained_by.empty() ? 0 : 1, {node_label});
  writer.add_family("held", "1 if only an administrator can lift that drain.");
  writer.add_sample(history.is_held ? 1 : 0, {node_label});
  writer.add_family("check_status", "1 for the status that the check has.");
  for (const auto& result : run.results) {
    for (const auto status : kCheckStatusNames) {
      writer.add_sample(to_string(result.status) == status,
                        {node_label, format_metric_label("check", result.name), format_metric_label("status", status)});
    }
  }
  writer.add_family("check_duration_seconds", "How long the check took.");
  for (const auto& result : run.results)
    writer.add_sample(result.elapsed_seconds, {node_label, format_metric_label("check", result.name)});
  return writer.text;
}

}  // namespace slurm_rt::health
