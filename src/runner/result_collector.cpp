#include "result_collector.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

// Returns whether `attempt` is a failure that Slurm does not attribute to a node, so that a retry may pass.
bool may_be_transient(const Attempt& attempt) {
  return (attempt.status == Status::fail || attempt.fails_if_peers_pass) && attempt.faulty_nodes.empty();
}

}  // namespace

ResultCollector::ResultCollector(const Run& run, std::uint32_t cluster_index, const NodeStateCache& nodes,
                                 const StepUsageSampler& sampler, JobPacker& packer)
    : run_(run),
      clock_(run.get_clock()),
      cluster_index_(cluster_index),
      state_(run.get_cluster(cluster_index)),
      nodes_(nodes),
      sampler_(sampler),
      packer_(packer),
      evaluator_(state_.plan, RecordEvaluator::OnUnreadableOutput::return_error_attempt) {}

ResultCollector::EndedSequence ResultCollector::read_sequence(std::uint32_t job_index, std::uint32_t sequence_index,
                                                              const ActiveJob& active) const {
  EndedSequence ended{.job_index = job_index,
                      .sequence_index = sequence_index,
                      .sequence = state_.jobs[job_index].sequences[sequence_index],
                      .active = active,
                      .files = {run_.get_directory(), get_result_file_stem(cluster_index_, job_index, sequence_index)}};
  ended.records = ended.files.read_records(state_.plan, ended.sequence.cases);
  return ended;
}

// Only a completed job is certain to have written every record. A purged job may have completed.
bool ResultCollector::should_wait_for_records(const EndedSequence& ended) const {
  constexpr Duration kPurgedJobTimeout = std::chrono::seconds(3);
  const ActiveJob& active = ended.active;
  if (!ended.is_truncated() || ended.records.is_claimed_by_client || active.is_cancel_requested) return false;
  if (active.slurm_job && active.slurm_job->state != SlurmJob::State::completed) return false;
  const Duration file_wait = run_.get_info().settings.file_wait;
  const Duration timeout = active.slurm_job ? file_wait : std::min(file_wait, kPurgedJobTimeout);
  return clock_.get_steady_time() - active.ended_since.value_or(active.tracked_since) < timeout;
}

NodeIds ResultCollector::get_actual_nodes(const EndedSequence& ended) const {
  const auto& slurm_job = ended.active.slurm_job;
  const bool use_slurm_nodes = ended.records.nodes.empty() && slurm_job && !state_.jobs[ended.job_index].is_wide();
  const std::string& hostlist = use_slurm_nodes ? slurm_job->nodes : ended.records.nodes;
  if (hostlist.empty()) return ended.sequence.nodes;
  try {
    return state_.plan.find_node_ids(expand_hostlist(hostlist));
  } catch (const UsageError&) {
    return {};  // the record is corrupt
  }
}

// A node that crashes during a wide job may be in service again before the other nodes finish.
bool ResultCollector::has_rebooted(const EndedSequence& ended) const {
  constexpr std::int64_t kMaxSecondsAfterJob = 60;  // after a `resume`, the last boot may be long after the job
  const auto& job = ended.active.slurm_job;
  if (!state_.jobs[ended.job_index].is_wide() || !ended.records.started || !ended.is_truncated() || !job) return false;
  const std::int64_t boot_time = nodes_.get_boot_time(ended.sequence.nodes[0]);
  return job->start_time > 0 && boot_time > job->start_time && boot_time < job->end_time + kMaxSecondsAfterJob;
}

bool ResultCollector::has_failed_node(const CaseSequence& sequence) const {
  return std::ranges::any_of(sequence.nodes, [&](NodeId id) {
    return nodes_.is_dead(id) || (nodes_.is_drained(id) && is_launch_failure(nodes_.format_state(id)));
  });
}

bool ResultCollector::should_retry(CaseId id, const Attempt& attempt) const {
  return may_be_transient(attempt) && state_.cases[id].attempts.size() < run_.get_info().settings.retries;
}

void ResultCollector::add_node_states(const NodeIds& nodes, JobEndState& end_state) const {
  end_state.is_multi_node = nodes.size() > 1;
  for (const NodeId id : nodes) {
    if (nodes_.is_dead(id)) end_state.dead_nodes.push_back(id);
    if (nodes_.is_drained(id)) end_state.drained_nodes.push_back(id);
  }
  const NodeIds& reported_nodes = end_state.dead_nodes.empty() ? end_state.drained_nodes : end_state.dead_nodes;
  if (!reported_nodes.empty()) end_state.node_state_text = nodes_.format_state(reported_nodes[0]);
}

std::vector<Attempt> ResultCollector::evaluate_records(const EndedSequence& ended) {
  const Job& job = state_.jobs[ended.job_index];
  const auto& slurm_job = ended.active.slurm_job;
  RecordEvaluator::JobTimes times{.start = nodes_.to_controller_time(job.submit_time),
                                  .end = nodes_.to_controller_time(clock_.get_wall_time())};
  if (slurm_job && slurm_job->has_ended() && slurm_job->start_time > 0 && !slurm_job->requeued)
    times = {.start = static_cast<double>(slurm_job->start_time), .end = static_cast<double>(slurm_job->end_time)};
  std::vector<Attempt> attempts = evaluator_.evaluate_records(ended.sequence.cases, ended.files, ended.records, times);
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    if (ended.records.cases[index].end != CaseRecord::Termination::timed_out || !job.slurm_id) continue;
    attempts[index].cause = attempts[index].reason;
    attempts[index].reason += "; " + sampler_.format_usage(ended.job_index, {ended.sequence_index, index});
  }
  return attempts;
}

JobEndState ResultCollector::collect_end_state(EndedSequence& ended) {
  auto& [job_index, sequence_index, sequence, active, files, records] = ended;
  bool is_claimed_by_other = false;
  if (!records.started && !records.is_claimed_by_client) {
    // If Slurm executes a lost submission later, the claim prevents that job from running the cases.
    is_claimed_by_other = !files.try_claim();
    records = files.read_records(state_.plan, sequence.cases);
  }
  const auto resubmit_count = resubmit_counts_.find(sequence.cases[0]);
  JobEndState end_state{.case_count = sequence.cases.size(),
                        .job = active.requeued_job ? active.requeued_job : active.slurm_job,
                        .was_seen_running = active.running_since.has_value(),
                        .is_cancel_requested = active.is_cancel_requested,
                        .script_started = records.started || (is_claimed_by_other && !records.is_claimed_by_client),
                        .recorded_attempts = evaluate_records(ended),
                        .next_case_started = records.next_case_started,
                        .script_aborted = records.is_aborted(),
                        .is_writable_by_client = records.is_claimed_by_client,
                        .resubmit_count = resubmit_count != resubmit_counts_.end() ? resubmit_count->second : 0,
                        .run_dir = run_.get_info().directory,
                        .is_wide_job = state_.jobs[job_index].is_wide(),
                        .finished_while_running = active.progress.has_finished_while_running(sequence_index)};
  add_node_states(sequence.nodes.empty() ? get_actual_nodes(ended) : sequence.nodes, end_state);
  if (end_state.dead_nodes.empty() && has_rebooted(ended)) {
    end_state.dead_nodes = sequence.nodes;
    end_state.node_state_text = "rebooted";
  }
  return end_state;
}

bool ResultCollector::append_outcomes(const EndedSequence& ended, JobEndState end_state, Outcomes& outcomes) {
  const auto& [job_index, sequence_index, sequence, active, files, records] = ended;
  // An administrator or a job_submit plugin can change a job's nodes. Its results then do not apply to the planned
  // ones.
  const NodeIds nodes = get_actual_nodes(ended);
  if (!sequence.nodes.empty() && nodes != sequence.nodes && !records.nodes.empty()) {
    const Attempt attempt = make_attempt(ErrorCode::job_ran_on_other_nodes, sanitize_text(records.nodes, 200));
    outcomes.append_range(make_abandoned_outcomes(sequence.cases, attempt));
    return true;
  }

  const bool was_interrupted = end_state.job && end_state.job->was_interrupted;
  const bool may_have_lost_node = end_state.is_wide_job ? end_state.was_seen_running || active.requeued_job ||
                                                              (active.slurm_job && !active.is_cancel_requested)
                                                        : active.requeued_job && !end_state.script_started;
  JobEndResult result = classify_job_end(std::move(end_state));
  const CaseIds remaining_cases(sequence.cases.begin() + std::ssize(result.attempts), sequence.cases.end());
  if (!remaining_cases.empty()) {
    const bool has_faulty_node = !result.attempts.empty() && !result.attempts.back().faulty_nodes.empty();
    if (result.is_job_lost) ++resubmit_counts_[remaining_cases[0]];
    if (may_have_lost_node && !was_interrupted && !has_faulty_node) unreported_case_ids_.insert(remaining_cases[0]);
  }
  for (std::size_t index = 0; index < result.attempts.size(); ++index) {
    Attempt& attempt = result.attempts[index];
    const CaseId id = sequence.cases[index];
    // srun fails without a controller, preemption kills steps, and a suspended case exceeds its time limit.
    const bool was_disturbed = (active.had_controller_outage || was_interrupted) && index < records.cases.size();
    if (was_disturbed && may_be_transient(attempt)) {
      if (++resubmit_counts_[id] <= kMaxResubmitCount) continue;
      attempt = make_attempt(ErrorCode::attempts_interrupted, attempt.reason);
    }
    attempt.job_index = job_index;
    attempt.sequence_index = sequence_index;
    if (state_.plan.cases[id].nodes.empty()) attempt.nodes = nodes;
    const bool is_retried =
        should_retry(id, attempt) || (result.retry_last_case && index + 1 == result.attempts.size());
    outcomes.push_back({.case_id = id, .attempt = std::move(attempt), .is_final = !is_retried});
  }
  if (!active.cancel_attempt) return remaining_cases.empty() && !result.retry_last_case;
  outcomes.append_range(make_abandoned_outcomes(remaining_cases, *active.cancel_attempt));
  return true;
}

std::optional<JobFinalized> ResultCollector::collect_results(std::uint32_t job_index, const ActiveJob& active,
                                                             MissingRecordPolicy missing_records) {
  const Job& job = state_.jobs[job_index];
  const bool may_wait = missing_records == MissingRecordPolicy::wait;
  const auto incomplete = incomplete_sequence_by_job_.find(job_index);
  if (may_wait && incomplete != incomplete_sequence_by_job_.end() &&
      should_wait_for_records(read_sequence(job_index, incomplete->second, active)))
    return std::nullopt;
  std::vector<EndedSequence> sequences;
  for (std::uint32_t index = 0; index < job.sequences.size(); ++index) {
    sequences.push_back(read_sequence(job_index, index, active));
    if (may_wait && should_wait_for_records(sequences.back())) {
      incomplete_sequence_by_job_[job_index] = index;
      return std::nullopt;
    }
  }

  JobFinalized finalized{.cluster = cluster_index_, .job = job_index, .end_state = "PURGED"};
  if (active.slurm_job) finalized.end_state = SlurmJob::get_state_name(active.slurm_job->state);
  if (active.requeued_job) finalized.end_state = "REQUEUED";
  const bool is_minority_truncated =
      2 * std::ranges::count_if(sequences, &EndedSequence::is_truncated) <= std::ssize(sequences);
  const bool failed_after_full_launch =
      !active.is_cancel_requested && active.slurm_job && active.slurm_job->state == SlurmJob::State::failed &&
      std::ranges::all_of(sequences, [](const EndedSequence& ended) { return ended.records.started; });
  const bool has_any_failed_node =
      std::ranges::any_of(job.sequences, [&](const CaseSequence& sequence) { return has_failed_node(sequence); });
  NodeIds unfinished_nodes;
  for (EndedSequence& ended : sequences) {
    JobEndState end_state = collect_end_state(ended);
    end_state.has_failed_node = has_any_failed_node;
    end_state.stopped_alone = is_minority_truncated && ended.records.started && ended.is_truncated() &&
                              (failed_after_full_launch || active.progress.is_unresponsive(ended.sequence_index));
    const bool is_finished = append_outcomes(ended, std::move(end_state), finalized.outcomes);
    if (ended.records.called_srun) {
      packer_.disable_wide_jobs(state_.plan.cases[ended.sequence.cases[ended.records.cases.size()]].task_id);
    } else if (!is_finished && job.is_wide()) {
      unfinished_nodes.push_back(ended.sequence.nodes[0]);
    }
  }
  packer_.reduce_job_width(unfinished_nodes);
  check_wide_job_failures(job, finalized.outcomes);
  return finalized;
}

// A site may configure something for a batch script that a step lacks, which fails a task on every node of a wide job.
// Removes such failures from `outcomes`, so that narrow jobs repeat them, and reports narrow results to the packer.
void ResultCollector::check_wide_job_failures(const Job& job, Outcomes& outcomes) {
  const auto get_task_id = [&](const Outcome& outcome) { return state_.plan.cases[outcome.case_id].task_id; };
  std::map<TaskId, std::set<std::uint32_t>> failed_sequences_by_task;
  std::set<TaskId> passed_tasks;
  for (const Outcome& outcome : outcomes) {
    if (outcome.attempt.status == Status::pass) passed_tasks.insert(get_task_id(outcome));
    if (may_be_transient(outcome.attempt))
      failed_sequences_by_task[get_task_id(outcome)].insert(outcome.attempt.sequence_index);
  }
  for (const auto& [task, failed_sequences] : failed_sequences_by_task) {
    if (passed_tasks.contains(task)) continue;
    if (!job.is_wide()) {
      packer_.record_narrow_job_result(task, false);
    } else if (failed_sequences.size() > 1 && packer_.mark_wide_job_failure(task)) {
      std::erase_if(outcomes, [&](const Outcome& outcome) {
        return get_task_id(outcome) == task && may_be_transient(outcome.attempt);
      });
    }
  }
  if (job.is_wide()) return;
  for (const TaskId task : passed_tasks) packer_.record_narrow_job_result(task, true);
}

Outcomes ResultCollector::make_abandoned_outcomes(const CaseIds& cases, const Attempt& attempt) const {
  Outcomes outcomes;
  for (const CaseId id : cases) {
    JobEndState end_state{.case_count = 1, .was_seen_running = true};
    if (unreported_case_ids_.contains(id)) add_node_states(state_.get_case_nodes(id), end_state);
    outcomes.push_back({id, end_state.dead_nodes.empty() ? attempt : classify_job_end(end_state).attempts.at(0)});
  }
  return outcomes;
}

}  // namespace slurm_rt
