#include "step_usage_sampler.h"

#include <algorithm>
#include <cmath>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/job/result_files.h"

namespace slurm_rt {
namespace {

constexpr Duration kMinSampleInterval{200};

// Returns the CPU seconds on each node that has running tasks. Uses the steps of srun if there are any, because the
// batch script then only waits.
std::map<std::string, std::optional<double>> sum_cpu_seconds_by_node(const std::vector<StepUsage>& steps) {
  const auto is_srun_step = [](const StepUsage& step) { return parse_integer(step.step).has_value(); };
  const bool has_srun_step = std::ranges::any_of(steps, is_srun_step);
  std::map<std::string, std::optional<double>> totals;
  for (const auto& step : steps) {
    const bool is_relevant = has_srun_step ? is_srun_step(step) : step.step == "batch";
    if (!is_relevant || step.tasks.value_or(0) == 0) continue;
    auto& total = totals[step.node];
    if (step.cpu_seconds) total = total.value_or(0) + *step.cpu_seconds;
  }
  return totals;
}

std::string_view classify_cpu_use(std::optional<double> first, std::optional<double> last, double elapsed_seconds) {
  constexpr double kMinBusyFraction = 0.1;
  if (!first || !last || elapsed_seconds <= 0) return "CPU use not available";
  return *last - *first >= kMinBusyFraction * elapsed_seconds ? "using CPU" : "not using CPU";
}

}  // namespace

void StepUsageSampler::sample_jobs(const ActiveJobs& jobs) {
  for (const auto& [index, active] : jobs) {
    if (!active.running_since || active.ended_since) continue;
    const auto now = clock_.get_steady_time();
    if (now < next_request_time_) return;
    JobSamples& job_samples = samples_by_job_[index];
    if (now >= job_samples.next_check_time.value_or(now)) sample_job(index, *active.running_since, job_samples);
  }
}

ResultRecords StepUsageSampler::read_records(std::uint32_t job_index, std::uint32_t sequence_index) const {
  return ResultFiles(directory_, get_result_file_stem(cluster_index_, job_index, sequence_index))
      .read_records(state_.plan, state_.jobs[job_index].sequences[sequence_index].cases);
}

// A case is late in the last three quarters of its time limit, but at most in the last 90 s.
std::vector<StepUsageSampler::LateCase> StepUsageSampler::find_late_cases(std::uint32_t job_index,
                                                                          SteadyTime running_since) const {
  std::vector<LateCase> late_cases;
  const auto& sequences = state_.jobs[job_index].sequences;
  for (std::uint32_t index = 0; index < sequences.size(); ++index) {
    const ResultRecords records = read_records(job_index, index);
    const std::size_t case_index = records.cases.size();
    if (case_index == sequences[index].cases.size()) continue;
    SteadyTime start_time = running_since;
    for (const auto& record : records.cases) start_time += Duration(std::llround(record.seconds * 1000));
    const Duration limit = state_.plan.get_case_time_limit(sequences[index].cases[case_index]);
    if (clock_.get_steady_time() - start_time >= limit - std::min<Duration>(limit * 3 / 4, std::chrono::seconds(90)))
      late_cases.push_back({.position = {index, case_index}, .sample_deadline = start_time + limit * 19 / 20});
  }
  return late_cases;
}

void StepUsageSampler::sample_job(std::uint32_t job_index, SteadyTime running_since, JobSamples& job_samples) {
  const Job& job = state_.jobs[job_index];
  const auto now = clock_.get_steady_time();
  Duration min_limit = std::chrono::minutes(2);
  for (const CaseId id : job.sequences[0].cases) min_limit = std::min(min_limit, state_.plan.get_case_time_limit(id));
  const bool is_first_check = !job_samples.next_check_time;
  job_samples.next_check_time = now + min_limit / 6;
  if (is_first_check || !job.slurm_id) return;
  const auto late_cases = find_late_cases(job_index, running_since);
  if (late_cases.empty()) return;

  try {
    const auto steps = controller_.load_step_usage(*job.slurm_id);
    const auto reply_time = clock_.get_steady_time();
    for (const auto& [position, sample_deadline] : late_cases) {
      Sample sample{.time = now};
      for (const StepUsage& step : steps) {
        if (!job.is_wide() || step.node == state_.plan.nodes[job.sequences[position.sequence_index].nodes[0]].name)
          sample.steps.push_back(step);
      }
      // A sample from after the end of the case would show the next case, or no step.
      if (reply_time > sample_deadline || sum_cpu_seconds_by_node(sample.steps).empty() ||
          read_records(job_index, position.sequence_index).cases.size() != position.case_index)
        continue;
      auto& samples = job_samples.samples_by_case[position];
      samples.push_back(std::move(sample));
      if (samples.size() > 2) samples.erase(samples.begin());
    }
  } catch (const Error&) {
    job_samples.next_check_time = now + min_limit;  // format_usage() reports the missing samples
  }
  const auto end_time = clock_.get_steady_time();
  next_request_time_ = end_time + std::max<SteadyClock::duration>(kMinSampleInterval, (end_time - now) * 10);
}

std::string StepUsageSampler::format_usage(std::uint32_t job_index, CasePosition position) const {
  const auto entry = samples_by_job_.find(job_index);
  if (entry == samples_by_job_.end() || !entry->second.samples_by_case.contains(position))
    return "step usage not available";
  const auto& samples = entry->second.samples_by_case.at(position);
  const double elapsed_seconds = to_seconds(samples.back().time - samples.front().time);
  auto first_totals = sum_cpu_seconds_by_node(samples.front().steps);
  std::map<std::string_view, Strings> nodes_by_use;
  for (const auto& [node, last_total] : sum_cpu_seconds_by_node(samples.back().steps))
    nodes_by_use[classify_cpu_use(first_totals[node], last_total, elapsed_seconds)].push_back(node);
  Strings parts;
  for (const auto& [use, nodes] : nodes_by_use) parts.push_back(fmt::format("{} ({})", compress_hosts(nodes), use));
  return "still running on " + join(parts, ", ");
}

}  // namespace slurm_rt
