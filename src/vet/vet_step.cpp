#include "vet_step.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/job/wide_job.h"
#include "slurm_rt/runner/record_evaluator.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxSrunErrorLength = 300;

// Removes the variables that srun reads as options. They describe the job's own tasks, and conflict with one task on
// each node.
Environment make_step_environment() {
  constexpr std::array kPrefixes = {"SLURM_NTASKS",        "SLURM_NPROCS",
                                    "SLURM_CPUS_PER_",     "SLURM_TRES_PER_TASK",
                                    "SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND",
                                    "SLURM_TRES_BIND",     "SLURM_CPU_BIND",
                                    "SLURM_MEM_BIND",      "SLURM_DISTRIBUTION",
                                    "SLURM_HOSTFILE",      "SLURM_HINT",
                                    "SLURM_EXACT",         "SLURM_EXCLUSIVE",
                                    "SLURM_STD",           "SRUN_",
                                    "SLURM_LABELIO",       "SLURM_ARBITRARY_NODELIST"};
  Environment environment = get_current_environment();
  std::erase_if(environment, [&](const auto& entry) {
    return entry.first == "SLURM_GPUS" ||
           std::ranges::any_of(kPrefixes, [&](const char* prefix) { return entry.first.starts_with(prefix); });
  });
  return environment;
}

}  // namespace

VetStep::VetStep(const Run& run, const std::vector<std::uint32_t>& job_indexes)
    : run_(run), clock_(run.get_clock()), state_(run.get_cluster(0)) {
  NodeIds nodes;
  for (const std::uint32_t job_index : job_indexes) {
    nodes.push_back(state_.jobs[job_index].sequences[0].nodes[0]);
    tasks_.push_back({.job_index = job_index,
                      .node = nodes.back(),
                      .files = ResultFiles(run.get_directory(), get_result_file_stem(0, job_index)),
                      .last_progress_time = clock_.get_steady_time()});
  }
  const std::string name = fmt::format("step-{}", job_indexes[0]);
  const fs::path script_path = run.get_directory().get_path() / "scripts" / (name + ".sh");
  write_file_atomically(script_path, make_launcher_script());
  log_path_ = run.get_directory().get_path() / (name + ".log");
  const FileDescriptor log = open_file(log_path_, O_WRONLY | O_CREAT | O_APPEND);
  Strings command = make_wide_step_options(nodes.size());
  command.insert(command.begin(), {"/usr/bin/env", "srun", "--job-name=slurm-rt-vet"});
  command.insert(command.end(),
                 {"--nodelist=" + compress_hosts(state_.plan.get_node_names(nodes)), "/bin/bash", script_path});
  srun_.emplace(command, make_step_environment(), Subprocess::Streams{-1, log.get(), log.get()});
  next_read_time_ = clock_.get_steady_time() + std::chrono::seconds(1);
}

std::string VetStep::make_launcher_script() const {
  std::string script = "case $SLURMD_NODENAME in\n";
  for (const StepTask& task : tasks_) {
    script += fmt::format("{}) set {} {} ;;\n", quote_shell_word(state_.plan.nodes[task.node].name),
                          get_result_file_stem(0, task.job_index), state_.jobs[task.job_index].script);
  }
  return script +
         fmt::format("*) exit 1 ;;\nesac\nSLURM_RT_JOB=$1\n. {}/\"$2\"\n", quote_shell_word(run_.get_info().directory));
}

void VetStep::update_task(StepTask& task, bool is_step_running) const {
  constexpr Duration kKillGracePeriod = std::chrono::seconds(15);
  const CaseIds& cases = state_.jobs[task.job_index].sequences[0].cases;
  const ResultRecords previous = std::exchange(task.records, task.files.read_records(state_.plan, cases));
  ResultRecords& records = task.records;
  records.started = records.started || previous.started;
  if (records.cases.size() == cases.size() || records.is_aborted()) {
    task.state = StepTask::State::finished;
    return;
  }
  if (!is_step_running) return;
  const auto now = clock_.get_steady_time();
  const auto elapsed = now - task.last_progress_time;
  if (records.started != previous.started || records.cases.size() != previous.cases.size()) {
    task.last_progress_time = now;
  } else if (records.started) {
    if (elapsed > get_record_timeout(state_.plan, cases, records, kKillGracePeriod)) task.state = StepTask::State::hung;
  } else if (elapsed > run_.get_info().settings.max_wait) {
    // NFS may hide a new file from a read, but not from an exclusive create.
    records.started = !task.files.try_claim();
    task.last_progress_time = now;
    if (!records.started) task.state = StepTask::State::start_timed_out;
  }
}

void VetStep::poll_tasks() {
  constexpr Duration kPollInterval(20);
  constexpr Duration kMinReadInterval(250);
  if (has_ended()) return;
  const std::optional<int> exit_status = srun_->wait_for_exit(kPollInterval);
  const bool must_stop = run_.get_stop_reason().has_value();
  const auto now = clock_.get_steady_time();
  if (exit_status && !srun_exit_time_) {
    srun_exit_time_ = now;
    next_read_time_ = now;
  }
  if (now < next_read_time_ && !must_stop) {
    if (exit_status) clock_.sleep_for(kPollInterval);
    return;
  }
  for (StepTask& task : tasks_) {
    if (task.state == StepTask::State::active) update_task(task, !exit_status);
  }
  const auto read_end_time = clock_.get_steady_time();
  next_read_time_ = read_end_time + std::max<SteadyClock::duration>(kMinReadInterval, (read_end_time - now) * 4);
  // After exit status 0, the missing records exist but are not visible yet.
  const bool may_get_records =
      !exit_status || (*exit_status == 0 && now - *srun_exit_time_ < run_.get_info().settings.file_wait);
  const bool has_active_task = std::ranges::contains(tasks_, StepTask::State::active, &StepTask::state);
  if (!has_active_task || !may_get_records || must_stop) end_step();
}

void VetStep::end_step() {
  // On SIGTERM, srun has the step killed and then waits a long time for any unresponsive node.
  constexpr Duration kExitTimeout = std::chrono::seconds(2);
  const bool is_complete = std::ranges::all_of(tasks_, &StepTask::is_finished);
  if (!srun_->wait_for_exit(is_complete ? kExitTimeout : Duration(0))) {
    srun_->signal_group(SIGTERM);
    srun_->wait_for_exit(kExitTimeout);
  }
  srun_.reset();
  if (is_complete) return;
  for (StepTask& task : tasks_) {
    if (task.state == StepTask::State::active) task.state = StepTask::State::terminated;
    if (!task.records.started) task.records.started = !task.files.try_claim();
  }
  srun_errors_ = split(read_file(log_path_, std::size_t{64} << 20), "\n");
  std::erase_if(srun_errors_,
                [](const std::string& line) { return !line.contains("error") && !line.contains("env:"); });
}

std::optional<std::string> VetStep::find_srun_error(const std::string& node) const {
  for (const std::string& line : srun_errors_) {
    if (std::ranges::contains(split(line, " :,"), node)) return sanitize_text(line, kMaxSrunErrorLength);
  }
  return std::nullopt;
}

std::string VetStep::get_first_srun_error() const {
  return srun_errors_.empty() ? "" : sanitize_text(srun_errors_[0], kMaxSrunErrorLength);
}

}  // namespace slurm_rt
