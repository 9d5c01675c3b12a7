#include "submission_queue.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxScanDuration = 1s;  // lets the dispatcher finalize ended jobs in between
constexpr Duration kMinSubmitBackoff = 250ms;
constexpr Duration kMaxSubmitBackoff = 10s;

}  // namespace

SubmissionQueue::SubmissionQueue(Run& run, std::uint32_t cluster_index, Controller& controller,
                                 const NodeStateCache& nodes, JobTracker& tracker, ResultCollector& collector,
                                 JobPacker& packer)
    : run_(run),
      clock_(run.get_clock()),
      cluster_index_(cluster_index),
      state_(run.get_cluster(cluster_index)),
      settings_(run.get_info().settings),
      controller_(controller),
      nodes_(nodes),
      tracker_(tracker),
      collector_(collector),
      packer_(packer),
      pending_cases_(state_),
      job_builder_(run, cluster_index),
      job_count_by_node_(state_.plan.nodes.size()) {
  for (const Job& job : state_.jobs) {
    if (!job.end_state) update_job_counts(job, +1);
  }
}

void SubmissionQueue::submit_jobs() {
  if (!is_scan_requested_ || clock_.get_steady_time() < next_submit_time_) return;
  JobPacker::Batch idle_entries;
  JobPacker::Batch busy_entries;
  for (const auto& entry : pending_cases_.get_queue()) {
    const NodeIds& nodes = entry.first.nodes;
    if (has_active_job(nodes)) continue;
    JobPacker::Batch& entries = nodes_.is_any_busy(nodes) ? busy_entries : idle_entries;
    entries.push_back(&entry);
  }
  auto batches = packer_.pack_entries(idle_entries, [&](NodeId id) { return nodes_.can_join_wide_job(id); });
  const std::size_t idle_batch_count = batches.size();
  for (const JobPacker::Entry entry : busy_entries) batches.push_back({entry});

  is_scan_requested_ = false;
  const auto deadline = clock_.get_steady_time() + kMaxScanDuration;
  std::set<std::string> full_partitions;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    JobPacker::Batch& batch = batches[i];
    std::erase_if(batch, [&](JobPacker::Entry entry) { return !try_admit_entry(entry); });
    if (batch.empty()) continue;
    const bool has_idle_nodes = i < idle_batch_count;
    const JobShape& shape = state_.plan.shapes[batch[0]->first.shape_index];
    if (!state_.plan.get_case_task(batch[0]->second[0]).spec.local && !is_below_job_limits(shape)) {
      const bool is_run_full = tracker_.get_jobs().size() >= settings_.max_jobs;
      if (has_idle_nodes && full_partitions.insert(shape.site_partition).second)
        evict_pending_job(is_run_full ? std::nullopt : std::optional<std::string_view>(shape.site_partition));
      continue;
    }
    submit_batch(batch);
    const bool is_in_backoff = clock_.get_steady_time() < next_submit_time_;
    if (is_in_backoff && has_idle_nodes) evict_pending_job(std::nullopt);
    const bool is_unconfirmed = tracker_.has_unconfirmed_submission();
    if (is_in_backoff || is_unconfirmed || clock_.get_steady_time() >= deadline || run_.get_stop_reason()) {
      is_scan_requested_ = !is_unconfirmed;
      return;
    }
  }
}

void SubmissionQueue::finalize_job(JobFinalized finalized) {
  const std::uint32_t index = finalized.job;
  run_.emit_event(std::move(finalized));
  tracker_.remove_job(index);
  const Job& job = state_.jobs[index];
  update_job_counts(job, -1);
  for (const CaseSequence& sequence : job.sequences) {
    for (const CaseId id : sequence.cases) pending_cases_.update_case(id);
  }
  decide_dependency_failures();
  request_scan();
}

void SubmissionQueue::enforce_max_wait() {
  if (tracker_.has_started_job()) restart_max_wait();
  if (clock_.get_steady_time() - last_progress_time_ < settings_.max_wait) return;
  const Attempt attempt = make_attempt(ErrorCode::max_wait_exceeded, format_duration(settings_.max_wait),
                                       last_refusal_message_.empty() ? "" : ": " + last_refusal_message_);
  while (has_pending_cases()) abandon_sequence(pending_cases_.get_queue().begin()->first, attempt);
  tracker_.request_cancel_all(attempt);
}

// A node has at most one job of the run at a time, so that tests do not interfere with each other.
bool SubmissionQueue::has_active_job(const NodeIds& nodes) const {
  return std::ranges::any_of(nodes, [&](NodeId id) { return job_count_by_node_[id] > 0; });
}

bool SubmissionQueue::is_below_job_limits(const JobShape& shape) const {
  const auto entry = job_count_by_partition_.find(shape.site_partition);
  const auto count = static_cast<unsigned>(entry == job_count_by_partition_.end() ? 0 : entry->second);
  return tracker_.get_jobs().size() < settings_.max_jobs && (shape.max_jobs == 0 || count < shape.max_jobs);
}

// Returns whether the nodes of `entry` can take a job now. If they are unavailable, decides its cases as untested.
bool SubmissionQueue::try_admit_entry(JobPacker::Entry entry) {
  const auto& [key, cases] = *entry;
  if (has_active_job(key.nodes)) return false;
  if (state_.plan.get_case_task(cases[0]).spec.local) return true;
  const auto reason = nodes_.find_unavailable_reason(state_.plan.shapes[key.shape_index], key.nodes);
  if (!reason) return true;
  abandon_sequence(key, make_attempt(ErrorCode::node_unavailable, *reason));
  request_scan();
  return false;
}

// Cancels one job that waits for a busy node, so that a job for an idle node fits within the limits. The job is in
// `site_partition`, or in any partition for std::nullopt.
void SubmissionQueue::evict_pending_job(std::optional<std::string_view> site_partition) {
  std::optional<std::uint32_t> selected_index;
  for (const auto& [index, active] : tracker_.get_jobs()) {
    if (active.is_cancel_requested) return;  // that cancel frees a slot
    const Job& job = state_.jobs[index];
    if (job.is_wide()) continue;  // the tracker cancels it if one of its nodes is allocated
    const CaseSequence& sequence = job.sequences[0];
    if (site_partition && state_.plan.get_case_shape(sequence.cases[0]).site_partition != *site_partition) continue;
    const bool was_polled = active.slurm_job && nodes_.get_update_time() > active.tracked_since;
    if (was_polled && active.is_pending() && nodes_.is_any_busy(sequence.nodes)) selected_index = index;
  }
  if (selected_index) tracker_.request_cancel(*selected_index);
}

void SubmissionQueue::submit_batch(const JobPacker::Batch& batch) {
  std::vector<CaseSequence> sequences;
  for (const JobPacker::Entry entry : batch) sequences.push_back(pending_cases_.take_sequence(entry->first));
  const auto index = static_cast<std::uint32_t>(state_.jobs.size());
  std::pair<Job, JobRequest> prepared;
  try {
    prepared = job_builder_.prepare_job(sequences, index);
  } catch (const SystemError& error) {
    Outcomes outcomes;
    for (const CaseSequence& sequence : sequences) {
      for (const CaseId id : sequence.cases)
        outcomes.push_back({id, make_attempt(ErrorCode::job_preparation_failed, error.what())});
    }
    decide_cases(std::move(outcomes));
    return;
  }
  const auto& [job, request] = prepared;
  run_.emit_event(JobPrepared{cluster_index_, job});
  update_job_counts(job, +1);
  // This includes a failed write of JobPrepared: `resume` and `cancel` cannot find a job that the journal lacks.
  if (run_.get_stop_reason()) {
    finalize_job({.cluster = cluster_index_, .job = index, .end_state = "NOT_SUBMITTED"});
    return;
  }
  if (state_.plan.get_case_task(sequences[0].cases[0]).spec.local) {
    run_local_job(index, request);
    return;
  }
  const SubmitReply reply = controller_.submit_job(request);
  if (reply.status == SubmitReply::Status::accepted) {
    run_.emit_event(JobAccepted{cluster_index_, index, reply.job_id});
    backoff_ = {};
    last_refusal_message_.clear();
    tracker_.add_job(index);
  } else if (reply.status == SubmitReply::Status::unknown) {
    publish_notice_once(fmt::format("the result of a submission is unknown ({}); looking for its job", reply.message));
    tracker_.add_job(index);
  } else {
    handle_refusal(index, reply);
  }
}

void SubmissionQueue::run_local_job(std::uint32_t index, const JobRequest& request) {
  ActiveJob active{.progress = JobProgressMonitor(run_, cluster_index_, index),
                   .tracked_since = clock_.get_steady_time(),
                   .slurm_job = job_builder_.run_locally(state_.jobs[index], request),
                   .ended_since = clock_.get_steady_time()};
  active.is_cancel_requested = active.slurm_job->state == SlurmJob::State::cancelled;
  restart_max_wait();
  finalize_job(collector_.collect_results(index, active, MissingRecordPolicy::ignore).value());
}

void SubmissionQueue::handle_refusal(std::uint32_t index, const SubmitReply& reply) {
  JobFinalized finalized{.cluster = cluster_index_, .job = index, .end_state = "REFUSED"};
  const Job& job = state_.jobs[index];
  if (reply.status != SubmitReply::Status::refused) {
    packer_.set_submit_limited();
    last_refusal_message_ = reply.message;
    publish_notice_once(fmt::format("Slurm takes no more jobs for now ({}); waiting", reply.message));
    backoff_ = std::clamp(backoff_ * 2, kMinSubmitBackoff, kMaxSubmitBackoff);
    next_submit_time_ = clock_.get_steady_time() + backoff_;
  } else if (job.is_wide()) {
    packer_.reduce_job_width(job.get_nodes());  // the cause may be its node count, or any one node
  } else {
    finalized.outcomes =
        collector_.make_abandoned_outcomes(job.sequences[0].cases, make_attempt(ErrorCode::job_refused, reply.message));
  }
  finalize_job(std::move(finalized));
}

// Emits `outcomes`, and then those of the cases that depend on them, transitively.
void SubmissionQueue::decide_cases(Outcomes outcomes) {
  while (!outcomes.empty()) {
    run_.emit_event(CasesDecided{cluster_index_, outcomes});
    for (const auto& outcome : outcomes) pending_cases_.update_case(outcome.case_id);
    outcomes = pending_cases_.take_dependency_failures();
  }
}

void SubmissionQueue::abandon_sequence(const PendingCaseQueue::Key& key, const Attempt& attempt) {
  decide_cases(collector_.make_abandoned_outcomes(pending_cases_.take_sequence(key).cases, attempt));
}

void SubmissionQueue::update_job_counts(const Job& job, int delta) {
  for (const NodeId id : job.get_nodes()) job_count_by_node_[id] += delta;
  job_count_by_partition_[state_.plan.get_case_shape(job.sequences[0].cases[0]).site_partition] += delta;
}

void SubmissionQueue::publish_notice_once(const std::string& message) {
  if (published_notices_.insert(message).second)
    run_.publish_notice(fmt::format("{}: {}", state_.plan.cluster, message));
}

}  // namespace slurm_rt
