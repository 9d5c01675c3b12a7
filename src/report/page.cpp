// The page consists of a template, a style sheet, a script, and the run as JSON. The JSON has one array for each
// field, because an object for each case would be ten times larger. Only page/page.js of the same release reads it.

#include "slurm_rt/report/page.h"

#include <fmt/compile.h>

#include <unordered_map>
#include <utility>

#include "charts.js.h"
#include "frame.html.h"
#include "hostlist.js.h"
#include "page.css.h"
#include "page.js.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/model/samples.h"
#include "slurm_rt/report/failure_groups.h"
#include "slurm_rt/report/summary.h"

namespace slurm_rt {
namespace {

class PageDataWriter {
 public:
  PageDataWriter(const RunState& run, const RunResults& results, const TrendLoader& load_trend)
      : run_(run), results_(results), load_trend_(load_trend) {}

  std::string format_json(RunStatus status) && {
    const RunInfo& info = run_.info;
    json_ = fmt::format(
        R"({{"id":{},"directory":{},"isMock":{},"isDryRun":{},"status":"{}","startTime":{},"seconds":{},"exitStatus":{},"suites":{},"errors":{})",
        format_json_string(info.id), format_json_string(info.directory), !info.mock_file.empty(), info.dry_run,
        to_string(status), to_unix_seconds(info.start_time),
        run_.ended ? to_seconds(run_.ended->time - info.start_time) : 0, std::to_underlying(results_.exit_status),
        format_json_strings(info.request.suites.paths), format_json_strings(results_.format_failures()));
    std::size_t cluster_index = 0;
    write_array("clusters", run_.clusters,
                [&](const ClusterState& cluster) { write_cluster(cluster, results_.clusters[cluster_index++]); });
    write_array("failureGroups", group_by_cause(run_, results_),
                [&](const FailureGroup& group) { write_failure_group(group); });
    json_ += fmt::format(R"(,"reasons":{}}})", format_json_strings(reasons_));
    return std::move(json_);
  }

 private:
  void write_key(std::string_view key) { json_.append(",\"").append(key).append("\":"); }

  void write_separator() {
    if (json_.back() != '[') json_ += ',';
  }

  template <class Items, class WriteItem>
  void write_array(std::string_view key, const Items& items, const WriteItem& write_item) {
    write_key(key);
    json_ += '[';
    for (const auto& item : items) {
      write_separator();
      write_item(item);
    }
    json_ += ']';
  }

  void write_integer(std::uint32_t value) { fmt::format_to(std::back_inserter(json_), FMT_COMPILE("{}"), value); }

  void write_integers(const std::vector<std::uint32_t>& values) {
    json_ += '[';
    for (const std::uint32_t value : values) {
      write_separator();
      write_integer(value);
    }
    json_ += ']';
  }

  // Reasons repeat thousands of times, so each is stored once in `reasons_` and referenced by index.
  void write_reason_index(const std::string& reason) {
    const auto [entry, is_new] = reason_indexes_.try_emplace(reason, reasons_.size());
    if (is_new) reasons_.push_back(reason);
    write_integer(entry->second);
  }

  void write_cluster(const ClusterState& cluster, const ClusterResults& results) {
    const Plan& plan = cluster.plan;
    json_ +=
        fmt::format(R"({{"name":{},"notes":{})", format_json_string(plan.cluster), format_json_strings(results.notes));
    write_array("nodeNames", plan.nodes, [&](const PlanNode& node) { json_ += format_json_string(node.name); });
    write_array("verdicts", results.nodes,
                [&](const NodeResult& node) { write_integer(std::to_underlying(node.verdict)); });
    write_array("reasonIndexes", results.nodes, [&](const NodeResult& node) { write_reason_index(node.reason); });
    write_array("links", results.links, [&](const FaultyLink& link) { write_integers(link.nodes); });
    write_array("changes", results.changes, [&](const NodeChange& change) {
      json_ += fmt::format(R"({{"name":{},"kind":"{}","reason":{}}})", format_json_string(change.node),
                           to_string(change.kind), format_json_string(change.reason));
    });
    const std::map<Series, Samples> samples_by_series = collect_samples(cluster, results);
    write_array("tests", group_cases_by_variant(plan),
                [&](const VariantCases& test) { write_test(cluster, results, test, samples_by_series); });
    json_ += '}';
  }

  void write_test(const ClusterState& cluster, const ClusterResults& results, const VariantCases& test,
                  const std::map<Series, Samples>& samples_by_series) {
    json_.append(R"({"label":)").append(format_json_string(test.label));
    write_array("nodeIds", test.cases, [&](CaseId id) {
      const NodeIds& nodes = cluster.get_case_nodes(id);
      if (nodes.size() == 1) {
        write_integer(nodes[0]);
      } else {
        write_integers(nodes);
      }
    });
    write_array("statuses", test.cases,
                [&](CaseId id) { write_integer(std::to_underlying(results.cases[id].status)); });
    write_array("reasonIndexes", test.cases, [&](CaseId id) { write_reason_index(results.cases[id].reason); });
    json_ += R"(,"metrics":[)";
    // The series of one test are adjacent in the map.
    for (auto entry = samples_by_series.lower_bound({.cluster = cluster.plan.cluster, .test = test.label});
         entry != samples_by_series.end() && entry->first.test == test.label; ++entry) {
      write_separator();
      write_metric(cluster.plan, results, test.cases, entry->first, entry->second);
    }
    json_ += "]}";
  }

  // "values" is indexed like `case_ids`, with null for a case that has no sample. "outliers" holds indexes into it.
  void write_metric(const Plan& plan, const ClusterResults& results, const CaseIds& case_ids, const Series& series,
                    const Samples& samples) {
    const ValueSummary spread = summarize_samples(samples);
    const bool is_higher_better =
        get_metric_definition(plan, samples[0].id, series.metric).better == Metric::Better::higher;
    json_ += fmt::format(R"({{"name":{},"unit":{},"min":{},"median":{},"max":{},"isHigherBetter":{},"values":[)",
                         format_json_string(series.metric), format_json_string(series.unit), spread.min, spread.median,
                         spread.max, is_higher_better);
    std::vector<std::uint32_t> outlier_indexes;
    auto sample = samples.begin();
    for (std::uint32_t i = 0; i < case_ids.size(); ++i) {
      const CaseId id = case_ids[i];
      write_separator();
      if (sample == samples.end() || sample->id != id) {
        json_ += "null";
        continue;
      }
      const double value = sample->value;
      ++sample;
      const Metric& metric = get_metric_definition(plan, id, series.metric);  // its limits can depend on the node type
      if (contains(results.cases[id].outlier_metrics, series.metric) || value < metric.min.value_or(value) ||
          value > metric.max.value_or(value))
        outlier_indexes.push_back(i);
      fmt::format_to(std::back_inserter(json_), FMT_COMPILE("{}"), value);
    }
    json_ += R"(],"outliers":)";
    write_integers(outlier_indexes);

    Trend trend = load_trend_(series, format_setup_key(run_.info, plan, samples));
    std::erase_if(trend, [&](const TrendPoint& point) { return point.run == run_.info.id; });
    trend.push_back({.run = run_.info.id, .start_time = run_.info.start_time, .summary = spread});
    write_array("trend", trend, [&](const TrendPoint& point) {
      json_ += fmt::format(R"({{"startTime":{},"min":{},"median":{},"max":{}}})", to_unix_seconds(point.start_time),
                           point.summary.min, point.summary.median, point.summary.max);
    });
    json_ += '}';
  }

  void write_failure_group(const FailureGroup& group) {
    const CaseResult& example = results_.clusters[group.cluster_index].cases[group.example_case_id];
    const Attempt* attempt = example.deciding_attempt;
    std::string file_stem;
    if (attempt != nullptr && attempt->job_index)
      file_stem = get_result_file_stem(group.cluster_index, *attempt->job_index, attempt->sequence_index);
    json_ += fmt::format(
        R"({{"status":"{}","clusterIndex":{},"cause":{},"reason":{},"testLabels":{},"lastLines":{},"fileStem":{},"nodeIds":)",
        to_string(group.status), group.cluster_index, format_json_string(group.cause),
        format_json_string(example.reason), format_json_strings(group.test_labels),
        format_json_strings(attempt != nullptr ? attempt->last_lines : Strings()),
        format_json_string_or_null(file_stem));
    write_integers(group.nodes);
    json_ += '}';
  }

  const RunState& run_;
  const RunResults& results_;
  const TrendLoader& load_trend_;
  std::string json_;
  Strings reasons_;
  std::unordered_map<std::string_view, std::uint32_t> reason_indexes_;
};

}  // namespace

void write_html_report(const RunState& run, const RunResults& results, RunStatus status, const TrendLoader& load_trend,
                       const TextSink& sink) {
  // With "<" escaped, neither text can close its element. The summary is shown if scripts are disabled.
  const std::string data = replace_all(PageDataWriter(run, results, load_trend).format_json(status), "<", "\\u003c");
  const std::string summary =
      replace_all(replace_all(format_summary(run, results, status, {}), "&", "&amp;"), "<", "&lt;");
  const std::string script = fmt::format("{}{}{}", kEmbeddedPageHostlist, kEmbeddedPageCharts, kEmbeddedPageScript);
  sink(fmt::format(fmt::runtime(kEmbeddedPageFrame), fmt::arg("style", kEmbeddedPageStyle),
                   fmt::arg("summary", summary), fmt::arg("data", data), fmt::arg("script", script)));
}

}  // namespace slurm_rt
