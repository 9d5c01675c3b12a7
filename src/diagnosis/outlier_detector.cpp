#include "slurm_rt/diagnosis/outlier_detector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

constexpr double kMadToDeviation = 1.4826;
constexpr double kOutlierDeviationCount = 3;
constexpr double kRoundingMargin = 1 + 1e-9;  // so that a value of 90 is within 10% of 100

// Reorders `values`.
double compute_median(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : *std::max_element(values.begin(), middle) / 2 + *middle / 2;
}

// Each node or group contributes one value: the median of its own samples.
Baseline compute_peer_baseline(std::vector<std::pair<const NodeIds*, double>>& samples) {
  std::ranges::sort(samples, [](const auto& a, const auto& b) { return *a.first < *b.first; });
  std::vector<double> medians;
  std::vector<double> node_values;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    node_values.push_back(samples[i].second);
    if (i + 1 < samples.size() && *samples[i + 1].first == *samples[i].first) continue;
    medians.push_back(compute_median(node_values));
    node_values.clear();
  }
  return compute_baseline(std::move(medians));
}

const Measurement* find_measurement(const Attempt& attempt, const Metric& metric) {
  const auto found = std::ranges::find(attempt.metrics, metric.name, &Measurement::name);
  return found != attempt.metrics.end() ? &*found : nullptr;
}

// Returns a positive amount if `value` is worse than `baseline`.
double compute_degradation(const Metric& metric, double value, double baseline) {
  return metric.better == Metric::Better::higher ? baseline - value : value - baseline;
}

std::string format_percentage(double amount, double total) {
  const double percent = 100 * amount / std::abs(total);
  return percent < 10 ? fmt::format("{:.2g}%", percent) : fmt::format("{:.0f}%", percent);
}

// `sample_noun` names one sample of `baseline`, such as "like node". `code` is the error code of an outlier. Stored
// drain reasons contain " the median of " and " past run", and are parsed by them.
void compare_to_baseline(ErrorCode code, const Baseline& baseline, double tolerance, std::string_view sample_noun,
                         const Metric& metric, double value, CaseResult& result) {
  const double degradation = compute_degradation(metric, value, baseline.median);
  if (degradation <= tolerance * std::abs(baseline.median) * kRoundingMargin) return;
  const bool is_outlier = degradation > kOutlierDeviationCount * baseline.deviation;
  if (is_outlier && !contains(result.outlier_metrics, metric.name)) result.outlier_metrics.push_back(metric.name);
  if (result.status == Status::fail || (result.is_inconclusive && !is_outlier)) return;

  const char* direction = metric.better == Metric::Better::higher ? "below" : "above";
  const bool is_relative = baseline.median != 0;
  result.reason =
      fmt::format("{} {:.7g}{}{}, {}{} the median of {}", metric.name, value, metric.unit.empty() ? "" : " ",
                  metric.unit, is_relative ? format_percentage(degradation, baseline.median) + " " : "", direction,
                  format_count(baseline.sample_count, sample_noun));
  result.is_inconclusive = !is_outlier;
  if (is_outlier) {
    result.status = Status::fail;
    result.error_code = code;
  } else {
    result.set_status(
        make_attempt(ErrorCode::comparison_inconclusive, result.reason,
                     is_relative ? " (" + format_percentage(baseline.deviation, baseline.median) + ")" : ""));
  }
  result.cause = fmt::format("{} {} {}s", metric.name, direction, sample_noun);
}

}  // namespace

Baseline compute_baseline(std::vector<double> values) {
  const double median = compute_median(values);
  for (double& value : values) value = std::min(std::abs(value - median), 1e308);
  return {.median = median,
          .deviation = kMadToDeviation * compute_median(values),
          .sample_count = static_cast<std::uint32_t>(values.size())};
}

OutlierDetector::OutlierDetector(const ClusterState& cluster) : cluster_(cluster) {
  // Return candidates contribute no samples: nodes that were drained as slow must not form each other's baseline.
  Strings candidate_names;
  for (const auto& candidate : cluster.plan.return_batch.candidates) candidate_names.push_back(candidate.node);
  const NodeIds candidates = cluster.plan.find_node_ids(candidate_names);
  const auto is_candidate = [&](NodeId node) { return std::ranges::binary_search(candidates, node); };
  for (CaseId id = 0; id < cluster.cases.size(); ++id) {
    prefetch_attempts(cluster, id);
    if (std::ranges::none_of(cluster.get_case_nodes(id), is_candidate)) add_samples(id);
  }
  for (auto& [key, by_metric] : peer_groups_) {
    for (auto& [name, peer_group] : by_metric) peer_group.baseline = compute_peer_baseline(peer_group.samples);
  }
  if (!cluster.baselines) return;
  // For the same reason, a rerun uses the baselines of the original run.
  for (const auto& stored : cluster.baselines->peers)
    peer_groups_[{stored.test, stored.peer_group}][stored.metric].baseline = stored.baseline;
  for (const auto& stored : cluster.baselines->history)
    history_baselines_[{stored.task, stored.node, stored.metric}] = stored.baseline;
}

OutlierDetector::PeerGroupsByMetric& OutlierDetector::get_peer_groups(CaseId id) {
  const Plan& plan = cluster_.plan;
  std::vector<std::uint32_t> type_indices;
  for (const NodeId node : cluster_.get_case_nodes(id)) type_indices.push_back(plan.nodes[node].type_index);
  std::ranges::sort(type_indices);
  const auto [entry, is_new] =
      peer_groups_by_node_types_.try_emplace({plan.cases[id].task_id, std::move(type_indices)});
  if (!is_new) return *entry->second;
  std::set<std::string> descriptions;
  for (const std::uint32_t index : entry->first.second) {
    const NodeType& type = plan.node_types.at(index);
    descriptions.insert(fmt::format("{} CPUs, {} MiB, {}, {}, {}", type.cpus, type.memory_mib, type.gres,
                                    join(type.features, "&"), type.arch));
  }
  // The journal stores this text as PeerBaseline::peer_group, so its format must not change.
  const std::string peer_group =
      fmt::format("{} x ({}) {}", entry->first.second.size(), join({descriptions.begin(), descriptions.end()}, "; "),
                  plan.get_case_shape(id).site_partition);
  entry->second = &peer_groups_[{plan.get_case_task(id).get_label(), peer_group}];
  return *entry->second;
}

// Uses only the first passing attempt of a planned case. Retries and later rounds run on suspect nodes, and would bias
// the baseline.
void OutlierDetector::add_samples(CaseId id) {
  const Task& task = cluster_.plan.get_case_task(id);
  if (cluster_.plan.cases[id].round > 0 || !has_peer_metric(task)) return;
  const auto& attempts = cluster_.cases[id].attempts;
  const auto passing_attempt = std::ranges::find(attempts, Status::pass, &Attempt::status);
  if (passing_attempt == attempts.end()) return;
  PeerGroupsByMetric& peer_groups = get_peer_groups(id);
  for (const Metric& metric : task.spec.criteria.metrics) {
    if (const Measurement* measurement = metric.peers ? find_measurement(*passing_attempt, metric) : nullptr)
      peer_groups[metric.name].samples.emplace_back(&cluster_.get_case_nodes(id), measurement->value);
  }
}

// Returns the worst baseline among the case's nodes, or an empty one if any of them has too few runs.
Baseline OutlierDetector::get_history_baseline(CaseId id, const Metric& metric) const {
  Baseline worst;
  for (const NodeId node : cluster_.get_case_nodes(id)) {
    const auto found = history_baselines_.find({cluster_.plan.cases[id].task_id, node, metric.name});
    if (found == history_baselines_.end() || found->second.sample_count < kMinHistoryRunCount) return {};
    if (worst.sample_count == 0 || compute_degradation(metric, found->second.median, worst.median) > 0)
      worst = found->second;
  }
  return worst;
}

void OutlierDetector::record_skipped_comparison(CaseId id, const std::string& reason, CaseResult& result) {
  skipped_cases_[{cluster_.plan.cases[id].task_id, reason}].insert(id);
  if (result.reason.empty()) result.reason = reason;
}

void OutlierDetector::compare_case(CaseId id, CaseResult& result) {
  const Criteria& criteria = cluster_.plan.get_case_task(id).spec.criteria;
  if (result.status != Status::pass || !criteria.known_failure.empty()) return;
  for (const Metric& metric : criteria.metrics) {
    const Measurement* measurement =
        metric.peers || metric.history ? find_measurement(*result.deciding_attempt, metric) : nullptr;
    if (measurement == nullptr) continue;
    if (metric.peers) {
      const char* sample_noun = cluster_.get_case_nodes(id).size() > 1 ? "like group" : "like node";
      const Baseline& baseline = get_peer_groups(id)[metric.name].baseline;
      if (baseline.sample_count >= kMinPeerCount) {
        compare_to_baseline(ErrorCode::peer_outlier, baseline, *metric.peers, sample_noun, metric, measurement->value,
                            result);
      } else {
        result.peer_comparison_skipped = true;
        record_skipped_comparison(id,
                                  fmt::format("{} was not compared with its peers: that requires {}", metric.name,
                                              format_count(kMinPeerCount, sample_noun)),
                                  result);
      }
    }
    if (!metric.history) continue;
    if (const Baseline baseline = get_history_baseline(id, metric); baseline.sample_count > 0) {
      compare_to_baseline(ErrorCode::history_outlier, baseline, *metric.history, "past run", metric, measurement->value,
                          result);
    } else {
      result.history_comparison_skipped = true;
      record_skipped_comparison(id,
                                fmt::format("{} was not compared with its history: that requires {} passing runs",
                                            metric.name, kMinHistoryRunCount),
                                result);
    }
  }
}

std::vector<PeerBaseline> OutlierDetector::get_peer_baselines() const {
  std::vector<PeerBaseline> baselines;
  for (const auto& [key, by_metric] : peer_groups_) {
    for (const auto& [name, peer_group] : by_metric) {
      if (peer_group.baseline.sample_count >= kMinPeerCount)
        baselines.push_back(
            {.test = key.first, .peer_group = key.second, .metric = name, .baseline = peer_group.baseline});
    }
  }
  return baselines;
}

Strings OutlierDetector::get_notes() const {
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const auto& [key, cases] : skipped_cases_)
    counts[{cluster_.plan.tasks[key.first].get_label(), key.second}] += cases.size();
  Strings notes;
  if (cluster_.baselines && !cluster_.baselines->error_message.empty())
    notes.push_back(cluster_.baselines->error_message);
  for (const auto& [key, count] : counts)
    notes.push_back(fmt::format("{}: {} ({})", key.first, key.second, format_count(count, "case")));
  return notes;
}

}  // namespace slurm_rt
