#include "slurm_rt/vet/vet.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/job/job_builder.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/pending_case_queue.h"
#include "slurm_rt/runner/record_evaluator.h"
#include "vet_step.h"

namespace slurm_rt {
namespace {

// One step usually runs all cases. A build or a dependency adds a round. So does a node that cannot launch its task,
// because srun then ends the whole step: the unfinished nodes are divided among smaller steps, until each has either
// finished or was the only unfinished node of its step.
class AllocationTester {
 public:
  explicit AllocationTester(Run& run)
      : run_(run),
        state_(run.get_cluster(0)),
        plan_(state_.plan),
        job_builder_(run, 0),
        pending_cases_(state_),
        evaluator_(plan_, RecordEvaluator::OnUnreadableOutput::throw_system_error),
        group_by_node_(plan_.nodes.size()) {}

  void run_cases() {
    while (!run_.get_stop_reason()) {
      if (const Outcomes failures = pending_cases_.take_dependency_failures(); !failures.empty()) {
        decide_cases(failures);
      } else if (pending_cases_.get_queue().empty()) {
        return;
      } else {
        run_round();
      }
    }
    run_.emit_event(ClusterStopped{.cluster = 0, .reason = run_.format_stop_reason()});
  }

 private:
  void decide_cases(const Outcomes& outcomes) {
    run_.emit_event(CasesDecided{0, outcomes});
    for (const auto& outcome : outcomes) pending_cases_.update_case(outcome.case_id);
  }

  void abandon_sequence(const PendingCaseQueue::Key& key, const Attempt& attempt) {
    Outcomes outcomes;
    for (const CaseId id : pending_cases_.take_sequence(key).cases) outcomes.push_back({id, attempt});
    decide_cases(outcomes);
  }

  void run_round() {
    constexpr std::size_t kMaxStepCount = 32;
    std::vector<PendingCaseQueue::Key> keys;
    for (const auto& entry : pending_cases_.get_queue()) keys.push_back(entry.first);
    // Builds have no nodes, so they sort first. After them, all tests can share a step.
    if (keys[0].nodes.empty()) {
      run_build(pending_cases_.take_sequence(keys[0]));
      return;
    }

    std::map<unsigned, std::vector<std::uint32_t>> jobs_by_group;
    std::set<NodeId> assigned_nodes;
    for (const auto& key : keys) {
      const NodeId node = key.nodes[0];
      const unsigned group = group_by_node_[node];
      const bool has_step = jobs_by_group.size() < kMaxStepCount || jobs_by_group.contains(group);
      if (unresponsive_nodes_.contains(node)) {
        abandon_sequence(key, make_attempt(ErrorCode::node_already_unresponsive));
      } else if (has_step && assigned_nodes.insert(node).second) {
        const auto job_index = static_cast<std::uint32_t>(state_.jobs.size());
        jobs_by_group[group].push_back(job_index);
        run_.emit_event(JobPrepared{0, job_builder_.prepare_job({pending_cases_.take_sequence(key)}, job_index).first});
      }
    }
    std::list<VetStep> steps;
    for (const auto& [group, job_indexes] : jobs_by_group) steps.emplace_back(run_, job_indexes);
    while (!std::ranges::all_of(steps, &VetStep::has_ended)) {
      for (VetStep& step : steps) step.poll_tasks();
    }
    for (const VetStep& step : steps) {
      for (const StepTask& task : step.get_tasks()) has_started_task_ = has_started_task_ || task.records.started;
    }
    for (const VetStep& step : steps) finalize_step(step, steps.size() > 1 || step.get_tasks().size() == 1);
  }

  // Runs on this node, outside any step.
  void run_build(const CaseSequence& sequence) {
    const auto job_index = static_cast<std::uint32_t>(state_.jobs.size());
    const auto [job, request] = job_builder_.prepare_job({sequence}, job_index);
    run_.emit_event(JobPrepared{0, job});
    const SlurmJob ended_job = job_builder_.run_locally(job, request);
    const ResultFiles files(run_.get_directory(), get_result_file_stem(0, job_index));
    auto attempts = evaluate_records(job_index, files, files.read_records(plan_, sequence.cases), job.submit_time);
    if (attempts.empty() && !run_.get_stop_reason()) attempts.push_back(make_attempt(ErrorCode::build_record_missing));
    finalize_job(job_index, SlurmJob::get_state_name(ended_job.state), std::move(attempts));
  }

  std::vector<Attempt> evaluate_records(std::uint32_t job_index, const ResultFiles& files, const ResultRecords& records,
                                        WallTime start_time) {
    return evaluator_.evaluate_records(
        state_.jobs[job_index].sequences[0].cases, files, records,
        {.start = std::floor(to_unix_seconds(start_time)), .end = to_unix_seconds(run_.get_clock().get_wall_time())});
  }

  // `attempts` belong to the first cases of the job. The other cases are queued again.
  void finalize_job(std::uint32_t job_index, std::string_view end_state, std::vector<Attempt> attempts) {
    const CaseIds& cases = state_.jobs[job_index].sequences[0].cases;
    JobFinalized finalized{.cluster = 0, .job = job_index, .end_state = std::string(end_state)};
    for (auto& attempt : attempts) {
      attempt.job_index = job_index;
      finalized.outcomes.push_back({cases[finalized.outcomes.size()], std::move(attempt)});
    }
    run_.emit_event(std::move(finalized));
    for (const CaseId id : cases) pending_cases_.update_case(id);
  }

  [[nodiscard]] Attempt make_unfinished_attempt(const StepTask& task, const VetStep& step) const {
    const std::string stop_reason = run_.format_stop_reason();
    const auto srun_error = stop_reason.empty() ? step.find_srun_error(plan_.nodes[task.node].name) : std::nullopt;
    const std::string detail = srun_error ? fmt::format(" ({})", *srun_error) : "";
    if (task.state == StepTask::State::start_timed_out)
      return make_attempt(ErrorCode::task_start_timed_out, detail, format_duration(run_.get_info().settings.max_wait));
    if (task.state == StepTask::State::hung) return make_attempt(ErrorCode::node_unresponsive, detail);
    if (!stop_reason.empty()) return make_attempt(ErrorCode::task_unfinished_at_stop, stop_reason);
    if (!task.records.started) return make_attempt(ErrorCode::task_start_failed, detail);
    return make_attempt(ErrorCode::task_unfinished, detail);
  }

  // `is_isolated` is false for the only step of a round if it has several nodes, any of which may have ended it.
  void finalize_step(const VetStep& step, bool is_isolated) {
    constexpr std::size_t kSubgroupCount = 8;
    if (!has_started_task_ && is_isolated && !run_.get_stop_reason()) {
      throw SystemError(
          "no node started its task; check that srun works here, and that the nodes can write to {}, or "
          "name a shared directory with --run-dir ({})",
          fs::path(run_.get_info().directory).parent_path().string(), step.get_first_srun_error());
    }
    const auto& tasks = step.get_tasks();
    const std::size_t unfinished_count = tasks.size() - std::ranges::count_if(tasks, &StepTask::is_finished);
    std::size_t regrouped_count = 0;
    for (const StepTask& task : tasks) {
      const bool is_node_fault = unfinished_count == 1 || task.state == StepTask::State::hung || run_.get_stop_reason();
      if (task.is_finished()) {
        group_by_node_[task.node] = 0;
        finalize_job(task.job_index, "COMPLETED",
                     evaluate_records(task.job_index, task.files, task.records, step.get_start_time()));
      } else if (is_node_fault && get_interrupt_count() == 0) {
        auto attempts = evaluate_records(task.job_index, task.files, task.records, step.get_start_time());
        attempts.push_back(make_unfinished_attempt(task, step));
        unresponsive_nodes_.insert(task.node);
        finalize_job(task.job_index, "FAILED", std::move(attempts));
      } else {
        group_by_node_[task.node] = next_group_ + regrouped_count * kSubgroupCount / unfinished_count;
        ++regrouped_count;
        finalize_job(task.job_index, "CANCELLED", {});
      }
    }
    next_group_ += kSubgroupCount;
  }

  Run& run_;
  const ClusterState& state_;
  const Plan& plan_;
  JobBuilder job_builder_;
  PendingCaseQueue pending_cases_;
  RecordEvaluator evaluator_;
  std::vector<unsigned> group_by_node_;  // the nodes of one group share a step
  unsigned next_group_ = 1;
  std::set<NodeId> unresponsive_nodes_;
  bool has_started_task_ = false;
};

}  // namespace

void vet_allocation(Run& run) {
  try {
    AllocationTester(run).run_cases();
  } catch (const SystemError& error) {
    run.emit_event(ClusterStopped{.cluster = 0, .reason = error.what(), .failed = true});
  }
}

}  // namespace slurm_rt
