#include "slurm_rt/report/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/samples.h"

namespace slurm_rt {
namespace {

// Statuses and verdicts on one scale, from best to worst. Those before `pass` mean that there is no result.
enum class Severity : std::uint8_t { absent, not_selected, skip, pass, planned, untested, flaky, suspect, error, fail };

enum class Change : std::uint8_t { worse, better, added, removed, higher, lower };

Severity get_severity(Status status) {
  constexpr std::array kByStatus = {Severity::pass,     Severity::fail,  Severity::flaky,  Severity::skip,
                                    Severity::untested, Severity::error, Severity::planned};
  return kByStatus.at(std::to_underlying(status));
}

Severity get_severity(Verdict verdict) {
  constexpr std::array kByVerdict = {Severity::pass,     Severity::fail,         Severity::suspect,
                                     Severity::untested, Severity::not_selected, Severity::planned};
  return kByVerdict.at(std::to_underlying(verdict));
}

std::string_view get_severity_name(Severity severity) {
  constexpr std::array kNames = {"absent",   "not_selected", "skip",    "pass",  "planned",
                                 "untested", "flaky",        "suspect", "error", "fail"};
  return kNames.at(std::to_underlying(severity));
}

std::optional<Change> classify_result_change(Severity before, Severity after) {
  if (before == after || std::max(before, after) < Severity::pass) return std::nullopt;
  if (after < Severity::pass) return Change::removed;
  if (before < Severity::pass) return after == Severity::pass ? Change::added : Change::worse;
  return after > before ? Change::worse : Change::better;
}

Change classify_metric_change(double before, double after, Metric::Better better) {
  if (better == Metric::Better::unknown) return after > before ? Change::higher : Change::lower;
  return (after > before) == (better == Metric::Better::higher) ? Change::better : Change::worse;
}

// Indexes of the two runs in a RunPair.
constexpr std::size_t kBefore = 0;
constexpr std::size_t kAfter = 1;
template <class Value>
using RunPair = std::array<Value, 2>;

// A node's verdict, or its worst status in one test.
struct ComparedResult {
  Severity severity = Severity::absent;
  std::string_view reason;
};

using ResultsByNode = std::map<std::string_view, RunPair<ComparedResult>>;

struct ComparedSeries {
  Metric::Better better = Metric::Better::unknown;
  std::map<std::string_view, RunPair<std::vector<double>>> values_by_node;
  RunPair<std::optional<double>> medians;
};

// One row of the result. An empty string is a null cell.
struct ChangeRow {
  Change change;
  std::string_view kind;
  std::string_view cluster;
  std::string_view test;
  std::string_view metric;
  Strings nodes;
  Cell before;
  Cell after;
  std::string_view unit;
  Cell percent;
  std::string_view reason;
};

Cell make_text_cell(std::string_view text) {
  return text.empty() ? Cell() : Cell(std::string(text));
}

// Returns the names of a case's nodes. A case whose nodes Slurm chooses has the single name "", so that it matches
// wherever it ran.
std::vector<std::string_view> get_comparison_keys(const Plan& plan, CaseId id) {
  std::vector<std::string_view> names;
  for (const NodeId node : plan.cases[id].nodes) names.emplace_back(plan.nodes[node].name);
  if (names.empty()) names.emplace_back();
  return names;
}

class RunComparison {
 public:
  explicit RunComparison(double threshold) : threshold_(threshold) {}

  // `side` is kBefore or kAfter.
  void add_run(std::size_t side, EvaluatedRun evaluated) {
    for (std::size_t i = 0; i < evaluated.run.clusters.size(); ++i)
      add_cluster(side, evaluated.run.clusters[i], evaluated.results.clusters[i]);
  }

  Table make_table() && {
    for (const auto& [key, results] : results_) add_result_rows(key.first, key.second, results);
    for (const auto& [series, compared] : series_) {
      if (!series.unit.empty() && compared.medians[kBefore] && compared.medians[kAfter])
        add_metric_rows(series, compared);
    }
    for (auto& row : other_rows_) regression_rows_.push_back(std::move(row));
    return {.columns = {"change", "kind", "cluster", "test", "metric", "nodes", "before", "after", "unit", "percent",
                        "reason"},
            .rows = std::move(regression_rows_)};
  }

 private:
  void add_cluster(std::size_t side, const ClusterState& cluster, const ClusterResults& results) {
    const Plan& plan = cluster.plan;
    ResultsByNode& verdicts = results_[{plan.cluster, ""}];
    for (NodeId id = 0; id < plan.nodes.size(); ++id) {
      const NodeResult& result = results.nodes[id];
      verdicts[plan.nodes[id].name][side] = {.severity = get_severity(result.verdict), .reason = result.reason};
    }
    for (const auto& [label, case_ids] : group_cases_by_variant(plan)) {
      ResultsByNode& statuses = results_[{plan.cluster, label}];
      for (const CaseId id : case_ids) {
        const Severity severity = get_severity(results.cases[id].status);
        for (const std::string_view node : get_comparison_keys(plan, id)) {
          ComparedResult& worst = statuses[node][side];
          if (severity > worst.severity) worst = {.severity = severity, .reason = results.cases[id].reason};
        }
      }
    }
    for (const auto& [series, samples] : collect_samples(cluster, results)) {
      ComparedSeries& compared = series_[series];
      compared.better = get_metric_definition(plan, samples[0].id, series.metric).better;
      compared.medians[side] = summarize_samples(samples).median;
      for (const auto& [id, value] : samples) {
        for (const std::string_view node : get_comparison_keys(plan, id))
          compared.values_by_node[node][side].push_back(value);
      }
    }
  }

  void add_row(ChangeRow row) {
    constexpr std::array kChangeNames = {"worse", "better", "new", "gone", "higher", "lower"};
    std::erase(row.nodes, "");
    auto& rows = row.change == Change::worse ? regression_rows_ : other_rows_;
    rows.push_back({kChangeNames.at(std::to_underlying(row.change)), std::string(row.kind), std::string(row.cluster),
                    make_text_cell(row.test), make_text_cell(row.metric),
                    make_text_cell(compress_hosts(std::move(row.nodes))), row.before, row.after,
                    make_text_cell(row.unit), row.percent, make_text_cell(row.reason)});
  }

  // Adds one row for each distinct pair of results. `test` is empty for node verdicts.
  void add_result_rows(const std::string& cluster, const std::string& test, const ResultsByNode& results) {
    std::map<std::pair<std::string_view, std::string_view>, ChangeRow> rows;
    for (const auto& [node, pair] : results) {
      const auto change = classify_result_change(pair[kBefore].severity, pair[kAfter].severity);
      if (!change || (!test.empty() && is_tested_in_one_run_only(cluster, node))) continue;
      const std::string_view before = get_severity_name(pair[kBefore].severity);
      const std::string_view after = get_severity_name(pair[kAfter].severity);
      const auto [entry, is_new] = rows.try_emplace({before, after});
      if (is_new) {
        entry->second = {.change = *change,
                         .kind = test.empty() ? "node" : "test",
                         .cluster = cluster,
                         .test = test,
                         .before = std::string(before),
                         .after = std::string(after),
                         .reason = pair[kAfter].reason};
      }
      entry->second.nodes.emplace_back(node);
    }
    for (auto& entry : rows) add_row(std::move(entry.second));
  }

  // Such a node has a verdict row, which makes a row for each test redundant.
  [[nodiscard]] bool is_tested_in_one_run_only(const std::string& cluster, std::string_view node) const {
    const ResultsByNode& verdicts = results_.at({cluster, ""});
    const auto entry = verdicts.find(node);
    const auto is_tested = [&](std::size_t side) {
      const Severity severity = entry->second[side].severity;
      return severity >= Severity::pass && severity != Severity::untested;
    };
    return entry != verdicts.end() && is_tested(kBefore) != is_tested(kAfter);
  }

  [[nodiscard]] bool reaches_threshold(double before, double after) const {
    return before != after && std::abs(after - before) >= threshold_ * std::abs(before);
  }

  // Adds a row for the median, then one for each node whose change differs from that of the median. So a change on
  // every node is a single row.
  void add_metric_rows(const Series& series, const ComparedSeries& compared) {
    const auto add_metric_row = [&](std::string_view kind, const Strings& nodes, double before, double after) {
      add_row({.change = classify_metric_change(before, after, compared.better),
               .kind = kind,
               .cluster = series.cluster,
               .test = series.test,
               .metric = series.metric,
               .nodes = nodes,
               .before = before,
               .after = after,
               .unit = series.unit,
               .percent = before == 0 ? Cell() : Cell(std::round((after - before) / std::abs(before) * 1000) / 10)});
    };
    Strings common_nodes;
    RunPair<std::vector<double>> node_medians;  // indexed like `common_nodes`
    for (const auto& [node, values] : compared.values_by_node) {
      if (values[kBefore].empty() || values[kAfter].empty()) continue;
      common_nodes.emplace_back(node);
      for (const std::size_t side : {kBefore, kAfter})
        node_medians[side].push_back(ValueSummary::compute(values[side]).median);
    }
    // The medians are those of the nodes that are in both runs, unless there are none.
    const auto get_median = [&](std::size_t side) {
      return common_nodes.empty() ? *compared.medians[side] : ValueSummary::compute(node_medians[side]).median;
    };
    const double median_before = get_median(kBefore);
    const double median_after = get_median(kAfter);
    const bool has_median_changed = reaches_threshold(median_before, median_after);
    if (has_median_changed) add_metric_row("median", common_nodes, median_before, median_after);
    for (std::size_t i = 0; i < common_nodes.size(); ++i) {
      const double before = node_medians[kBefore][i];
      const double after = node_medians[kAfter][i];
      double expected = before;
      if (has_median_changed)
        expected = median_before == 0 ? before + median_after : before * (median_after / median_before);
      if (reaches_threshold(expected, after) && reaches_threshold(before, after))
        add_metric_row("metric", {common_nodes[i]}, before, after);
    }
  }

  double threshold_;
  std::map<std::pair<std::string, std::string>, ResultsByNode> results_;  // by cluster and test label; "" for verdicts
  std::map<Series, ComparedSeries> series_;
  std::vector<std::vector<Cell>> regression_rows_;
  std::vector<std::vector<Cell>> other_rows_;
};

}  // namespace

Table compare_runs(EvaluatedRun before, EvaluatedRun after, double threshold) {
  RunComparison comparison(threshold);
  comparison.add_run(kBefore, before);
  comparison.add_run(kAfter, after);
  return std::move(comparison).make_table();
}

}  // namespace slurm_rt
