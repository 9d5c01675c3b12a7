#include "slurm_rt/report/progress.h"

#include <fmt/format.h>

#include <cstdio>

namespace slurm_rt {
namespace {

constexpr auto kPlainProgressInterval = std::chrono::seconds(10);
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

ProgressReporter::ProgressReporter(const RunState& initial_state, TerminalStyle style, bool is_verbose)
    : style_(style), is_verbose_(is_verbose) {
  for (const ClusterState& cluster : initial_state.clusters) {
    case_count_ += cluster.cases.size();
    for (const CaseState& state : cluster.cases) decided_count_ += state.is_decided ? 1 : 0;
    for (const Job& job : cluster.jobs) active_job_count_ += job.end_state ? 0 : 1;
  }
}

void ProgressReporter::on_event(const Event& event, const RunState& state) {
  if (const auto* started = std::get_if<RunStarted>(&event); started != nullptr && !style_.is_terminal) {
    on_notice(fmt::format("run {} started in {}", started->info.id, started->info.directory));
  } else if (const auto* planned = std::get_if<ClusterPlanned>(&event)) {
    case_count_ += planned->plan.cases.size();
    count_outcomes(planned->decided_outcomes);
  } else if (const auto* round = std::get_if<RoundAdded>(&event)) {
    case_count_ += round->cases.size() + round->reopened_cases.size();
    if (!round->cases.empty())
      on_notice(fmt::format("testing {} to find the nodes at fault", format_count(round->cases.size(), "group")));
  } else if (const auto* failed = std::get_if<ClusterFailed>(&event)) {
    on_notice(fmt::format("{}: {}", failed->name, failed->reason));
  } else if (std::holds_alternative<JobPrepared>(event)) {
    ++active_job_count_;
  } else if (const auto* accepted = std::get_if<JobAccepted>(&event); accepted != nullptr && is_verbose_) {
    const ClusterState& cluster = state.clusters[accepted->cluster];
    const Job& job = cluster.jobs[accepted->job];
    const std::string label = cluster.plan.get_case_task(job.sequences[0].cases[0]).get_label();
    print_line(fmt::format("job {} on {}: {}, {}", accepted->slurm_id, cluster.plan.cluster, job.script,
                           format_case_name(label, cluster.plan, job.get_nodes())));
  } else if (const auto* finalized = std::get_if<JobFinalized>(&event)) {
    --active_job_count_;
    report_outcomes(finalized->outcomes, state.clusters[finalized->cluster].plan);
  } else if (const auto* decided = std::get_if<CasesDecided>(&event)) {
    report_outcomes(decided->outcomes, state.clusters[decided->cluster].plan);
  } else if (std::holds_alternative<RunEnded>(event)) {
    print_line("");
  }
}

void ProgressReporter::on_notice(std::string_view message) {
  print_line("slurm-rt: " + sanitize_text(message));
}

void ProgressReporter::on_tick() {
  const SteadyTime now = SteadyClock::now();
  if (!style_.is_terminal && now - last_progress_time_ < kPlainProgressInterval) return;
  last_progress_time_ = now;
  const std::string line = fmt::format(
      "{} of {} done, {} failed, {} in flight, {}s", decided_count_, format_count(case_count_, "case"), failed_count_,
      format_count(active_job_count_, "job"), std::chrono::floor<std::chrono::seconds>(now - start_time_).count());
  if (style_.is_terminal) {
    std::fputs((kEraseLine + style_.truncate_to_width(line)).c_str(), stderr);
    is_progress_line_visible_ = true;
  } else {
    on_notice(line);
  }
}

void ProgressReporter::count_outcomes(const Outcomes& outcomes) {
  for (const Outcome& outcome : outcomes) {
    if (!outcome.is_final) continue;
    ++decided_count_;
    if (outcome.attempt.status == Status::fail || outcome.attempt.status == Status::error) ++failed_count_;
  }
}

void ProgressReporter::report_outcomes(const Outcomes& outcomes, const Plan& plan) {
  count_outcomes(outcomes);
  if (!is_verbose_) return;
  for (const auto& [case_id, attempt, is_final] : outcomes) {
    const NodeIds& nodes = attempt.nodes.empty() ? plan.cases[case_id].nodes : attempt.nodes;
    print_line(fmt::format("{} {}{}{}{}", style_.colorize(to_string(attempt.status), attempt.status),
                           format_case_name(plan.get_case_task(case_id).get_label(), plan, nodes),
                           attempt.reason.empty() ? "" : ": ", sanitize_text(attempt.reason),
                           is_final ? "" : "; trying again"));
  }
}

void ProgressReporter::print_line(std::string_view line) {
  const char* prefix = is_progress_line_visible_ ? kEraseLine : "";
  std::fputs(fmt::format("{}{}{}", prefix, line, line.empty() ? "" : "\n").c_str(), stderr);
  is_progress_line_visible_ = false;
}

}  // namespace slurm_rt
