#include "slurm_rt/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "jobs.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/samples.h"
#include "slurm_rt/report/failure_groups.h"

namespace slurm_rt {
namespace {

// The limit on the failure and finding sections when the output is not a terminal.
constexpr std::size_t kMaxPlainSectionLines = 400;

std::string format_truncated_list(Strings names) {
  constexpr std::size_t kMaxNameCount = 4;
  if (names.size() <= kMaxNameCount) return join(names, ", ");
  const std::size_t omitted_count = names.size() - kMaxNameCount;
  names.resize(kMaxNameCount);
  return fmt::format("{} and {} more", join(names, ", "), omitted_count);
}

class SummaryFormatter {
 public:
  SummaryFormatter(const RunState& run, const RunResults& results, const TerminalStyle& style)
      : run_(run), results_(results), style_(style) {}

  std::string format_text(RunStatus status) && {
    if (run_.info.dry_run) {
      add_planned_jobs();
    } else {
      add_metrics();
    }
    add_failure_groups();
    add_findings();
    add_verdicts();
    add_node_changes();
    for (const std::string& failure : results_.format_failures())
      add_line(fmt::format("{} {}", style_.colorize("error:", Status::error), sanitize_text(failure)));
    add_totals(status);
    return std::move(text_);
  }

 private:
  // Returns the cluster's name and `separator` if the run has several clusters, and otherwise "".
  [[nodiscard]] std::string format_cluster_prefix(std::uint32_t cluster_index, const char* separator) const {
    return run_.info.cluster_count > 1 ? run_.clusters[cluster_index].plan.cluster + separator : "";
  }

  [[nodiscard]] std::string format_hostlist(std::uint32_t cluster_index, const NodeIds& nodes) const {
    return format_cluster_prefix(cluster_index, ":") +
           compress_hosts(run_.clusters[cluster_index].plan.get_node_names(nodes));
  }

  void add_line(std::string_view line) { text_.append(line).append("\n"); }

  // `noun` names the lines that exceed `max_terminal_lines`, which are omitted on a terminal.
  void add_section(const Strings& lines, std::size_t max_terminal_lines, std::string_view noun) {
    const std::size_t shown_count = style_.is_terminal ? std::min(lines.size(), max_terminal_lines) : lines.size();
    for (std::size_t i = 0; i < shown_count; ++i) add_line(style_.truncate_to_width(lines[i]));
    if (shown_count < lines.size())
      add_line(style_.dim(fmt::format("and {} more {}", lines.size() - shown_count, noun)));
    if (shown_count > 0) add_line("");
  }

  void add_planned_jobs() {
    Strings lines;
    for (std::uint32_t i = 0; i < run_.clusters.size(); ++i) {
      const ClusterState& cluster = run_.clusters[i];
      // One line for the wide jobs of each task list, then one for its narrow jobs.
      std::map<std::pair<std::vector<TaskId>, bool>, std::vector<const Job*>> jobs_by_type;
      for (const Job& job : cluster.jobs) {
        std::vector<TaskId> task_ids;
        for (const CaseId id : job.sequences[0].cases) task_ids.push_back(cluster.plan.cases[id].task_id);
        jobs_by_type[{std::move(task_ids), !job.is_wide()}].push_back(&job);
      }
      for (const auto& [job_type, jobs] : jobs_by_type) lines.push_back(describe_jobs(i, job_type.first, jobs));
    }
    add_section(lines, 10, "job types");
  }

  [[nodiscard]] std::string describe_jobs(std::uint32_t cluster_index, const std::vector<TaskId>& task_ids,
                                          const std::vector<const Job*>& jobs) const {
    const Plan& plan = run_.clusters[cluster_index].plan;
    Strings labels;
    for (const TaskId id : task_ids) {
      const Task& task = plan.tasks[id];
      labels.push_back(task.role == Task::Role::test
                           ? task.get_label()
                           : fmt::format("{} {}", get_role_name(task.role), task.get_label()));
    }
    const Task& first_task = plan.tasks[task_ids[0]];
    if (first_task.spec.local) return "on this machine: " + format_truncated_list(labels);
    NodeIds nodes;
    for (const Job* job : jobs) {
      for (const CaseSequence& sequence : job->sequences)
        nodes.insert(nodes.end(), sequence.nodes.begin(), sequence.nodes.end());
    }
    const std::string location = nodes.empty()
                                     ? "any in " + plan.shapes[first_task.shape_index].options.get_text("partition")
                                     : format_hostlist(cluster_index, nodes);
    const auto [narrowest, widest] =
        std::ranges::minmax(jobs, {}, [](const Job* job) { return job->sequences.size(); });
    const Geometry size = get_job_size(plan, *widest);
    return fmt::format("{} of {}{}, {}, {}, {} min: {} @ {}", format_count(jobs.size(), "job"),
                       narrowest->sequences.size() < widest->sequences.size() ? "up to " : "",
                       format_count(size.nodes, "node"), format_count(size.tasks, "task"),
                       format_count(size.cpus, "CPU"), jobs[0]->time_limit_minutes, format_truncated_list(labels),
                       location);
  }

  void add_metrics() {
    Strings lines;
    for (std::uint32_t i = 0; i < run_.clusters.size(); ++i) {
      for (const auto& [series, samples] : collect_samples(run_.clusters[i], results_.clusters[i])) {
        if (series.unit.empty()) continue;  // a metric with no unit is only an input of a formula
        const auto [min, median, max] = summarize_samples(samples);
        const std::string range = min == max ? "" : fmt::format(" (median; {:.7g} to {:.7g})", min, max);
        lines.push_back(fmt::format("{}{}: {} {:.7g} {}{}", format_cluster_prefix(i, ": "), series.test, series.metric,
                                    median, series.unit, range));
      }
    }
    add_section(lines, 3, "metrics");
  }

  // Adds the last output lines of `attempt`, and the paths of its script and output files.
  void add_attempt_output(std::uint32_t cluster_index, const Attempt& attempt) {
    const Strings& lines = attempt.last_lines;
    const std::size_t shown_count = style_.is_terminal ? std::min<std::size_t>(lines.size(), 3) : lines.size();
    for (std::size_t i = lines.size() - shown_count; i < lines.size(); ++i)
      add_line(style_.dim("  | " + style_.truncate_to_width(lines[i], 4)));
    if (!attempt.job_index) return;
    const std::string& script = run_.clusters[cluster_index].jobs[*attempt.job_index].script;
    const std::string directory = style_.is_terminal ? "" : run_.info.directory + "/";
    add_line(style_.dim(fmt::format("  script {0}{1}, output {0}results/{2}.out and .err", directory, script,
                                    get_result_file_stem(cluster_index, *attempt.job_index, attempt.sequence_index))));
  }

  void add_failure_group(const FailureGroup& group, bool include_output) {
    const CaseResult& example = results_.clusters[group.cluster_index].cases[group.example_case_id];
    const std::string status_name = to_upper(to_string(group.status));
    std::string title = format_truncated_list(group.test_labels);
    if (!group.nodes.empty()) title += " @ " + format_hostlist(group.cluster_index, group.nodes);
    add_line(fmt::format("{} {}", style_.colorize(status_name, group.status),
                         style_.truncate_to_width(title, status_name.size() + 1)));
    const char* prefix = group.case_count > 1 && example.reason != group.cause ? "for example, " : "";
    add_line("  " + sanitize_text(prefix + example.reason, style_.is_terminal ? 300 : 1000));
    const bool can_have_output = group.status != Status::untested && group.status != Status::skip;
    if (include_output && can_have_output && example.deciding_attempt != nullptr)
      add_attempt_output(group.cluster_index, *example.deciding_attempt);
  }

  // Only the groups that start in the first half of the section include output.
  void add_failure_groups() {
    const std::size_t max_line_count = style_.is_terminal ? 9 : kMaxPlainSectionLines;
    const std::vector<FailureGroup> groups = group_by_cause(run_, results_);
    std::size_t line_count = 0;
    std::size_t shown_count = 0;
    for (; shown_count < groups.size() && line_count <= max_line_count; ++shown_count) {
      const std::size_t group_start = text_.size();
      add_failure_group(groups[shown_count], line_count <= max_line_count / 2);
      line_count += std::ranges::count(std::string_view(text_).substr(group_start), '\n');
    }
    if (shown_count < groups.size()) {
      add_line(style_.dim(fmt::format("and {}; see 'slurm-rt report | less', or report.json",
                                      format_count(groups.size() - shown_count, "more cause"))));
    }
    if (shown_count > 0) add_line("");
  }

  // Adds the results that are not the status of a case: notes, faulty links and inconclusive comparisons.
  void add_findings() {
    Strings lines;
    for (std::uint32_t i = 0; i < run_.clusters.size(); ++i) {
      const ClusterState& cluster = run_.clusters[i];
      const ClusterResults& results = results_.clusters[i];
      for (const std::string& note : results.notes)
        lines.push_back(fmt::format("note: {}{}", format_cluster_prefix(i, ": "), sanitize_text(note)));
      for (const FaultyLink& link : results.links) {
        lines.push_back(fmt::format("link: {} fail {} only together", format_hostlist(i, link.nodes),
                                    cluster.plan.get_case_task(link.example_case_id).get_label()));
      }
      for (CaseId id = 0; id < results.cases.size(); ++id) {
        if (!results.cases[id].is_inconclusive) continue;
        lines.push_back(fmt::format("suspect: {} @ {}: {}", cluster.plan.get_case_task(id).get_label(),
                                    format_hostlist(i, cluster.get_case_nodes(id)), results.cases[id].reason));
      }
    }
    const std::size_t shown_count = std::min<std::size_t>(lines.size(), style_.is_terminal ? 6 : kMaxPlainSectionLines);
    for (std::size_t i = 0; i < shown_count; ++i) add_line(lines[i]);
    if (shown_count < lines.size())
      add_line(style_.dim(fmt::format("and {} more; see report.json", lines.size() - shown_count)));
    if (shown_count > 0) add_line("");
  }

  // `title` must be padded to 12 columns.
  void add_hostlist_line(const std::string& title, std::size_t node_count, const std::string& hostlist) {
    constexpr std::size_t kHostlistColumn = 21;
    add_line(fmt::format("{} {:>6}  {}", title, node_count, style_.truncate_to_width(hostlist, kHostlistColumn)));
  }

  // `color` is the status whose color the line has.
  void add_verdict(Verdict verdict, Status color) {
    Strings hostlists;
    std::size_t node_count = 0;
    for (std::uint32_t i = 0; i < run_.clusters.size(); ++i) {
      const std::vector<NodeResult>& results = results_.clusters[i].nodes;
      NodeIds nodes;
      for (NodeId id = 0; id < results.size(); ++id) {
        if (results[id].verdict == verdict) nodes.push_back(id);
      }
      if (!nodes.empty()) hostlists.push_back(format_hostlist(i, nodes));
      node_count += nodes.size();
    }
    if (node_count == 0) return;
    const std::string_view title = verdict == Verdict::not_selected ? "not selected" : to_string(verdict);
    add_hostlist_line(style_.colorize(fmt::format("{:<12}", title), color), node_count, join(hostlists, " "));
  }

  void add_verdicts() {
    add_verdict(Verdict::planned, Status::planned);
    add_verdict(Verdict::pass, Status::pass);
    add_verdict(Verdict::fail, Status::fail);
    add_verdict(Verdict::suspect, Status::flaky);
    add_verdict(Verdict::untested, Status::untested);
    add_verdict(Verdict::not_selected, Status::skip);
  }

  void add_node_changes() {
    // In the order of NodeChange::Kind.
    constexpr std::array kTitles = {"unchanged", "drained", "reserved", "returned", "kept drained", "not drained"};
    for (std::uint32_t i = 0; i < run_.clusters.size(); ++i) {
      std::array<Strings, kTitles.size()> names_by_kind;
      for (const NodeChange& change : results_.clusters[i].changes)
        names_by_kind.at(std::to_underlying(change.kind)).push_back(change.node);
      for (std::size_t kind = 0; kind < kTitles.size(); ++kind) {
        const Strings& names = names_by_kind[kind];
        if (names.empty()) continue;
        add_hostlist_line(fmt::format("{:<12}", kTitles[kind]), names.size(),
                          format_hostlist(i, run_.clusters[i].plan.find_node_ids(names)));
      }
    }
  }

  void add_totals(RunStatus status) {
    std::array<std::size_t, std::to_underlying(Status::planned) + 1> counts_by_status{};
    std::size_t case_count = 0;
    std::size_t job_count = 0;
    unsigned wave_count = 0;
    for (std::size_t i = 0; i < run_.clusters.size(); ++i) {
      const ClusterState& cluster = run_.clusters[i];
      for (const Job& job : cluster.jobs) {
        if (is_slurm_job(run_, cluster, job)) ++job_count;
        wave_count = std::max(wave_count, job.wave);
      }
      for (CaseId id = 0; id < cluster.cases.size(); ++id) {
        if (cluster.plan.get_case_task(id).role != Task::Role::test) continue;
        ++counts_by_status.at(std::to_underlying(results_.clusters[i].cases[id].status));
        ++case_count;
      }
    }
    Strings status_counts;
    for (std::size_t i = 0; i < counts_by_status.size(); ++i) {
      if (counts_by_status[i] > 0)
        status_counts.push_back(fmt::format("{} {}", counts_by_status[i], to_string(static_cast<Status>(i))));
    }
    const RunInfo& info = run_.info;
    const Seconds elapsed = (run_.ended ? run_.ended->time : get_wall_time()) - info.start_time;
    text_ += case_count == 0 ? "\nNothing was selected; 'slurm-rt nodes --explain' shows the reasons"
                             : fmt::format("\n{} ({})", format_count(case_count, "case"), join(status_counts, ", "));
    if (job_count > 0) text_ += " in " + format_count(job_count, "job");
    if (job_count > 0 && wave_count > 0) text_ += " and " + format_count(wave_count, "wave");
    if (!info.dry_run && case_count > 0) text_ += ", " + format_duration(std::chrono::round<Duration>(elapsed));
    if (!info.mock_file.empty()) text_ += ", on a mock cluster";
    if (info.dry_run) text_ += "; a dry run, so nothing was submitted";
    if (status == RunStatus::running) text_ += "; still running";
    if (status == RunStatus::stopped) text_ += "; stopped early: 'slurm-rt resume' continues it";
    add_line("");
    if (!info.directory.empty()) add_line("Run directory: " + info.directory);
  }

  const RunState& run_;
  const RunResults& results_;
  const TerminalStyle& style_;
  std::string text_;
};

}  // namespace

std::string format_summary(const RunState& run, const RunResults& results, RunStatus status,
                           const TerminalStyle& style) {
  return SummaryFormatter(run, results, style).format_text(status);
}

std::string format_steps(const std::vector<ClusterSteps>& clusters) {
  const std::string unknown = "not available";
  std::vector<Strings> rows = {{"CLUSTER", "JOB", "STEP", "NODE", "TASKS", "CPU", "MEMORY"}};
  for (const auto& [cluster, steps] : clusters) {
    for (const StepUsage& step : steps) {
      rows.push_back({cluster, std::to_string(step.job_id), step.step.empty() ? unknown : step.step, step.node,
                      step.tasks ? std::to_string(*step.tasks) : unknown,
                      step.cpu_seconds ? fmt::format("{:.1f}s", *step.cpu_seconds) : unknown,
                      step.rss_bytes ? format_bytes(*step.rss_bytes) : unknown});
    }
  }
  return rows.size() == 1 ? "No step is running.\n" : format_table(rows);
}

}  // namespace slurm_rt
