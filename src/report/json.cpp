#include "slurm_rt/report/json.h"

#include <fmt/compile.h>

#include <unordered_map>
#include <utility>

#include "jobs.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/model/samples.h"

namespace slurm_rt {
namespace {

template <class Number>
std::string format_number_or_null(const std::optional<Number>& number) {
  return number ? fmt::to_string(*number) : "null";
}

// FMT_COMPILE generates much code, so only the formats that are used for every case have it.
class JsonReportWriter {
 public:
  JsonReportWriter(const RunState& run, const RunResults& results, const TextSink& sink)
      : run_(run), results_(results), sink_(sink) {}

  void write_report(RunStatus status) {
    const RunInfo& info = run_.info;
    buffer_ = fmt::format(R"({{"format": 1,
"run": {{"id": {}, "dir": {}, "mock": {}, "dry_run": {}, "state": "{}", "started": {:.3f}, "ended": {}, "exit_status": {}, "errors": {}}})",
                          format_json_string_or_null(info.id), format_json_string_or_null(info.directory),
                          !info.mock_file.empty(), info.dry_run, to_string(status), to_unix_seconds(info.start_time),
                          run_.ended ? fmt::format("{:.3f}", to_unix_seconds(run_.ended->time)) : "null",
                          std::to_underlying(results_.exit_status), format_json_strings(results_.format_failures()));
    write_array("jobs", &JsonReportWriter::write_jobs);
    write_array("builds", &JsonReportWriter::write_build_cases);
    write_array("cases", &JsonReportWriter::write_test_cases);
    write_array("nodes", &JsonReportWriter::write_nodes);
    write_array("links", &JsonReportWriter::write_links);
    write_array("changes", &JsonReportWriter::write_changes);
    write_array("notes", &JsonReportWriter::write_notes);
    buffer_ += "}\n";
    sink_(buffer_);
  }

 private:
  // The text that all cases of a task share, before and after the hostlist in the "name" field.
  struct TaskJsonFragments {
    std::string prefix;
    std::string suffix;
  };

  // Calls `write_items` once for each cluster, with `cluster_index_` set.
  void write_array(std::string_view key, void (JsonReportWriter::*write_items)()) {
    buffer_ += fmt::format(",\n\"{}\": [", key);
    is_first_item_ = true;
    for (cluster_index_ = 0; cluster_index_ < run_.clusters.size(); ++cluster_index_) (this->*write_items)();
    buffer_ += ']';
  }

  void begin_item() {
    constexpr std::size_t kChunkBytes = 1 << 16;
    if (buffer_.size() >= kChunkBytes) {
      sink_(buffer_);
      buffer_.clear();
    }
    buffer_ += is_first_item_ ? "\n{" : ",\n{";
    is_first_item_ = false;
  }

  // Returns `text` as a JSON string, or null if it is empty. Cached, because names and reasons repeat thousands of
  // times.
  const std::string& quote_text(const std::string& text) {
    if (text.empty()) return null_text_;
    const auto [entry, is_new] = quoted_texts_.try_emplace(text);
    if (is_new) entry->second = format_json_string_or_null(text);
    return entry->second;
  }

  [[nodiscard]] const ClusterState& get_cluster() const { return run_.clusters[cluster_index_]; }
  [[nodiscard]] const ClusterResults& get_results() const { return results_.clusters[cluster_index_]; }
  auto get_appender() { return std::back_inserter(buffer_); }

  // `code_name` needs no escaping, and is empty for no code.
  void write_code(std::string_view code_name) {
    if (code_name.empty()) {
      buffer_ += R"("code": null, )";
    } else {
      buffer_.append(R"("code": ")").append(code_name).append("\", ");
    }
  }

  void write_status(Status status, const std::string& reason, ErrorCode error_code) {
    buffer_.append(R"("status": ")").append(to_string(status));
    buffer_.append(R"(", "reason": )").append(quote_text(reason)).append(", ");
    write_code(to_string(error_code));
  }

  void write_jobs() {
    const ClusterState& cluster = get_cluster();
    const Plan& plan = cluster.plan;
    for (std::uint32_t job_index = 0; job_index < cluster.jobs.size(); ++job_index) {
      const Job& job = cluster.jobs[job_index];
      if (!is_slurm_job(run_, cluster, job)) continue;
      const JobShape& shape = plan.get_case_shape(job.sequences[0].cases[0]);
      const Geometry size = get_job_size(plan, job);
      begin_item();
      buffer_ += fmt::format(
          R"("cluster": {}, "partition": {}, "id": {}, "nodelist": {}, "node_count": {}, "tasks": {}, "cpus": {}, "minutes": {}, "state": {}, "script": {})",
          quote_text(plan.cluster), quote_text(shape.options.get_text("partition")),
          format_number_or_null(job.slurm_id),
          quote_text(compress_hosts(plan.get_node_names(get_job_nodes(cluster, job_index)))), size.nodes, size.tasks,
          size.cpus, job.time_limit_minutes, quote_text(job.end_state.value_or("")), quote_text(job.script));
      if (job.wave > 0) buffer_ += fmt::format(R"(, "wave": {})", job.wave);
      buffer_ += '}';
    }
  }

  void write_attempt_fields(const Attempt* attempt) {
    if (attempt == nullptr) {
      buffer_ += R"("job_id": null, "metrics": {})";
      return;
    }
    buffer_ += R"("job_id": )";
    buffer_ += attempt->job_index ? format_number_or_null(get_cluster().jobs[*attempt->job_index].slurm_id) : "null";
    buffer_ += R"(, "metrics": {)";
    const char* separator = "";
    for (const auto& [name, value, unit] : attempt->metrics) {
      fmt::format_to(get_appender(), FMT_COMPILE(R"({}{}: {{"value": {}, "unit": {}}})"), separator, quote_text(name),
                     value, quote_text(unit));
      separator = ", ";
    }
    buffer_ += '}';
    if (attempt->job_index) {
      fmt::format_to(
          get_appender(),
          FMT_COMPILE(
              R"(, "exit_status": {}, "seconds": {}, "output": {{"files": "results/{}", "out": [{}, {}], "err": [{}, {}]}})"),
          format_number_or_null(attempt->exit_status), attempt->seconds,
          get_result_file_stem(cluster_index_, *attempt->job_index, attempt->sequence_index), attempt->out.begin,
          attempt->out.end, attempt->err.begin, attempt->err.end);
    }
    if (!attempt->last_lines.empty())
      buffer_.append(R"(, "last_lines": )").append(format_json_strings(attempt->last_lines));
  }

  void write_attempts(const std::vector<Attempt>& attempts) {
    const char* separator = R"(, "attempts": [{)";
    for (const Attempt& attempt : attempts) {
      buffer_ += separator;
      write_status(attempt.status, attempt.reason, attempt.error_code);
      write_attempt_fields(&attempt);
      separator = "}, {";
    }
    buffer_ += "}]";
  }

  TaskJsonFragments format_task_fields(const Task& task) {
    const Plan& plan = get_cluster().plan;
    Strings parameters;
    for (const auto& [key, value] : task.parameters)
      parameters.push_back(format_json_string(key) + ": " + format_json_string(value));
    std::string label = format_json_string(task.get_label());
    label.pop_back();  // the closing quote is in `suffix`
    return {.prefix = R"("name": )" + label,
            .suffix = fmt::format(R"(", "{}": {}, "variant": {{{}}}, "cluster": {}, "partition": {}, "nodes": [)",
                                  get_role_name(task.role), format_json_string(task.name), join(parameters, ", "),
                                  quote_text(plan.cluster), quote_text(plan.shapes[task.shape_index].site_partition))};
  }

  void write_build_cases() { write_cases(false); }
  void write_test_cases() { write_cases(true); }

  // Writes either the cases of tests, or those of builds and fetches.
  void write_cases(bool select_tests) {
    const ClusterState& cluster = get_cluster();
    const Plan& plan = cluster.plan;
    const ClusterResults& results = get_results();
    std::vector<TaskJsonFragments> task_fields;
    for (const Task& task : plan.tasks) task_fields.push_back(format_task_fields(task));
    Strings quoted_names;
    for (const PlanNode& node : plan.nodes) quoted_names.push_back(quote_text(node.name));
    for (CaseId id = 0; id < plan.cases.size(); ++id) {
      if ((plan.get_case_task(id).role == Task::Role::test) != select_tests) continue;
      prefetch_attempts(cluster, id);
      const Case& planned_case = plan.cases[id];
      const CaseResult& result = results.cases[id];
      const NodeIds& nodes = cluster.get_case_nodes(id);
      begin_item();
      buffer_ += task_fields[planned_case.task_id].prefix;
      if (!nodes.empty()) {
        const std::string& quoted_hostlist =
            nodes.size() == 1 ? quoted_names[nodes[0]] : quote_text(compress_hosts(plan.get_node_names(nodes)));
        buffer_.append(" @ ").append(quoted_hostlist, 1, quoted_hostlist.size() - 2);
      }
      buffer_ += task_fields[planned_case.task_id].suffix;
      for (const NodeId node : nodes) buffer_.append(node == nodes[0] ? "" : ", ").append(quoted_names[node]);
      buffer_ += "], ";
      write_status(result.status, result.reason, result.error_code);
      if (!result.outlier_metrics.empty())
        buffer_ += fmt::format(R"("outliers": {}, )", format_json_strings(result.outlier_metrics));
      if (planned_case.round > 0) fmt::format_to(get_appender(), R"("round": {}, )", planned_case.round + 1);
      if (run_.info.request.repeat > 1) fmt::format_to(get_appender(), R"("repeat": {}, )", planned_case.repeat + 1);
      write_attempt_fields(get_reported_attempt(cluster.cases[id], result));
      if (cluster.cases[id].attempts.size() > 1) write_attempts(cluster.cases[id].attempts);
      buffer_ += '}';
    }
  }

  void write_nodes() {
    const Plan& plan = get_cluster().plan;
    const std::string& quoted_cluster = quote_text(plan.cluster);
    for (NodeId id = 0; id < plan.nodes.size(); ++id) {
      const NodeResult& result = get_results().nodes[id];
      begin_item();
      buffer_.append(R"("name": )").append(quote_text(plan.nodes[id].name));
      buffer_.append(R"(, "cluster": )").append(quoted_cluster);
      buffer_.append(R"(, "verdict": ")").append(to_string(result.verdict)).append("\", ");
      if (result.verdict == Verdict::not_selected) write_code(to_string(result.exclusion_code));
      buffer_.append(R"("reason": )").append(quote_text(result.reason)).append("}");
    }
  }

  void write_links() {
    const Plan& plan = get_cluster().plan;
    for (const FaultyLink& link : get_results().links) {
      begin_item();
      buffer_ += fmt::format(R"("cluster": {}, "test": {}, "nodes": {}, "reason": {}}})", quote_text(plan.cluster),
                             quote_text(plan.get_case_task(link.example_case_id).get_label()),
                             format_json_strings(plan.get_node_names(link.nodes)),
                             quote_text(get_results().cases[link.example_case_id].reason));
    }
  }

  void write_changes() {
    for (const NodeChange& change : get_results().changes) {
      begin_item();
      buffer_ += fmt::format(R"("cluster": {}, "node": {}, "change": "{}", "reason": {}}})",
                             quote_text(get_cluster().plan.cluster), quote_text(change.node), to_string(change.kind),
                             quote_text(change.reason));
    }
  }

  void write_notes() {
    for (const std::string& note : get_results().notes) {
      begin_item();
      buffer_ +=
          fmt::format(R"("cluster": {}, "text": {}}})", quote_text(get_cluster().plan.cluster), quote_text(note));
    }
  }

  const RunState& run_;
  const RunResults& results_;
  const TextSink& sink_;
  std::string buffer_;
  bool is_first_item_ = true;
  std::uint32_t cluster_index_ = 0;
  const std::string null_text_ = "null";
  std::unordered_map<std::string, std::string> quoted_texts_;
};

}  // namespace

void write_json_report(const RunState& run, const RunResults& results, RunStatus status, const TextSink& sink) {
  JsonReportWriter(run, results, sink).write_report(status);
}

std::string format_steps_json(const std::vector<ClusterSteps>& clusters) {
  Strings rows;
  for (const auto& [cluster, steps] : clusters) {
    for (const StepUsage& step : steps) {
      rows.push_back(fmt::format(
          R"({{"cluster": {}, "job_id": {}, "step": {}, "node": {}, "tasks": {}, "cpu_seconds": {}, "rss_bytes": {}}})",
          format_json_string(cluster), step.job_id, format_json_string_or_null(step.step),
          format_json_string_or_null(step.node), format_number_or_null(step.tasks),
          format_number_or_null(step.cpu_seconds), format_number_or_null(step.rss_bytes)));
    }
  }
  return fmt::format("{{\"steps\": [{}]}}\n", join(rows, ", "));
}

}  // namespace slurm_rt
