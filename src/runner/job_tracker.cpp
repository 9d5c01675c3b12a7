#include "job_tracker.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/job/result_files.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

constexpr Duration kEpilogTimeout = 10s;
constexpr Duration kMaxRecordReadInterval = 10s;
constexpr Duration kWideJobStartTimeout = 2min;  // a full scheduling pass and several backfill passes
constexpr Duration kLostSubmitTimeout = 2s;      // after a stall, the controller may process a poll before a submission
constexpr Duration kMinOverrunTimeout = 10min;   // after a job's time limit, which Slurm should have enforced

// Returns the fields whose change resets the poll interval.
std::pair<SlurmJob::State, bool> get_job_phase(const std::optional<SlurmJob>& job) {
  return job ? std::pair(job->state, job->completing) : std::pair(SlurmJob::State::pending, false);
}

}  // namespace

JobTracker::JobTracker(Run& run, std::uint32_t cluster_index, Controller& controller, NodeStateCache& nodes)
    : run_(run),
      clock_(run.get_clock()),
      cluster_index_(cluster_index),
      state_(run.get_cluster(cluster_index)),
      controller_(controller),
      nodes_(nodes),
      name_codec_(run.get_info().id, cluster_index) {}

ActiveJob& JobTracker::add_job(std::uint32_t index) {
  rate_limiter_.expect_change();
  ActiveJob active{.progress = JobProgressMonitor(run_, cluster_index_, index),
                   .tracked_since = clock_.get_steady_time()};
  return jobs_.emplace(index, std::move(active)).first->second;
}

void JobTracker::request_cancel(std::uint32_t index, std::optional<Attempt> cancel_attempt) {
  ActiveJob& active = jobs_.at(index);
  if (active.is_cancel_requested || (active.ended_since && active.slurm_job)) return;
  active.is_cancel_requested = true;
  active.cancel_attempt = std::move(cancel_attempt);
  const Job& job = state_.jobs[index];
  // With its record files claimed, a job that starts before the cancel arrives runs no case.
  for (std::uint32_t sequence = 0; active.is_pending() && sequence < job.sequences.size(); ++sequence)
    std::ignore = ResultFiles(run_.get_directory(), get_result_file_stem(cluster_index_, index, sequence)).try_claim();
  if (job.is_wide() && !active.requeued_job) active.progress.poll_all_sequences(job.get_nodes());
  rate_limiter_.expect_change();
}

void JobTracker::request_cancel_all(const std::optional<Attempt>& cancel_attempt) {
  for (const auto& [index, active] : jobs_) request_cancel(index, cancel_attempt);
}

// The results directory shows without a request when jobs start and end, so the poll interval can grow in between.
// Under Slurm's rate limit, each poll uses a token that the srun of a job may need.
void JobTracker::poll_result_files() {
  constexpr int kMaxPolledJobCount = 8;
  const auto now = clock_.get_steady_time();
  if (now < next_file_poll_time_) return;
  next_file_poll_time_ = now + std::clamp<SteadyClock::duration>((now - last_poll_time_) / 10, 20ms, 250ms);
  const FileDescriptor directory(open(run_.get_directory().get_results_directory().c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  fstat(directory.get(), &status);
  const std::int64_t mtime_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  bool has_changed = mtime_ns != results_mtime_ns_ && has_pending_job();
  results_mtime_ns_ = mtime_ns;
  int polled_count = 0;
  for (auto& [index, active] : jobs_) {
    if (!active.running_since || active.progress.is_inactive()) continue;
    active.progress.poll_first_active_sequence();
    if (active.progress.is_inactive()) has_changed = true;
    if (++polled_count == kMaxPolledJobCount) break;
  }
  if (has_changed) rate_limiter_.expect_change(is_run_near_end());
}

bool JobTracker::poll_jobs(bool has_pending_cases) {
  poll_result_files();
  const auto start_time = clock_.get_steady_time();
  if (!rate_limiter_.is_poll_due(start_time)) return false;
  try {
    send_cancels();
    const auto request_time = clock_.get_steady_time();
    auto slurm_jobs = jobs_.empty() ? std::vector<SlurmJob>() : controller_.load_jobs();
    rate_limiter_.record_poll(request_time, clock_.get_steady_time());
    update_jobs(match_jobs(std::move(slurm_jobs)));
    send_cancels();
    last_poll_time_ = clock_.get_steady_time();
    cancel_blocked_wide_jobs();

    const bool is_update_due =
        (has_pending_cases || has_pending_job()) && last_poll_time_ - nodes_.get_update_time() >= node_update_interval_;
    if (is_update_due || std::ranges::any_of(jobs_, [&](const auto& job) { return needs_node_update(job.second); })) {
      nodes_.update_nodes(controller_.load_nodes());
      node_update_interval_ =
          std::clamp<SteadyClock::duration>((clock_.get_steady_time() - last_poll_time_) * 50, 3s, 30s);
    }
  } catch (const Error&) {
    rate_limiter_.record_poll(start_time, clock_.get_steady_time());
    for (auto& [index, active] : jobs_) {
      if (!active.ended_since) active.had_controller_outage = true;
    }
    throw;
  }
  for (auto& [index, active] : jobs_) check_job(index, active);
  return true;
}

// Returns the active jobs among `slurm_jobs`. Emits JobAccepted for a job whose id was unknown, and records orphans.
std::map<std::uint32_t, SlurmJob> JobTracker::match_jobs(std::vector<SlurmJob> slurm_jobs) {
  std::map<std::uint32_t, std::uint32_t> index_by_id;  // for a site whose job_submit plugin renames jobs
  for (const auto& [index, active] : jobs_) {
    if (const auto id = state_.jobs[index].slurm_id; id && !active.is_resumed) index_by_id[*id] = index;
  }
  std::map<std::uint32_t, SlurmJob> slurm_job_by_index;
  for (auto& job : slurm_jobs) {
    auto index = name_codec_.find_job_index(job);
    if (!index && index_by_id.contains(job.id)) index = index_by_id[job.id];
    if (!index) continue;
    const bool is_active = jobs_.contains(*index);
    if (is_active && !state_.jobs[*index].slurm_id) run_.emit_event(JobAccepted{cluster_index_, *index, job.id});
    if (is_active && state_.jobs[*index].slurm_id == job.id) {
      slurm_job_by_index[*index] = std::move(job);
    } else if (!job.has_ended()) {
      orphan_job_ids_.push_back(job.id);
    }
  }
  return slurm_job_by_index;
}

void JobTracker::update_jobs(std::map<std::uint32_t, SlurmJob> slurm_job_by_index) {
  const auto now = clock_.get_steady_time();
  for (auto& [index, active] : jobs_) {
    auto& job = active.slurm_job;
    const auto entry = slurm_job_by_index.find(index);
    const bool is_listed = entry != slurm_job_by_index.end();
    if (!is_listed && job && job->has_ended()) {
      job->completing = false;  // purged after a poll showed its end state
      active.ended_since = active.ended_since.value_or(now);
      continue;
    }
    const auto previous_phase = get_job_phase(job);
    job = is_listed ? std::optional(std::move(entry->second)) : std::nullopt;
    if (get_job_phase(job) != previous_phase) rate_limiter_.expect_change(is_run_near_end());
    if (job && job->requeued && !active.requeued_job) active.requeued_job = job;
    if (job && job->state == SlurmJob::State::running && !active.running_since) active.running_since = now;
    const bool has_ended = !job || (job->has_ended() && (!job->requeued || active.is_cancel_sent));
    active.ended_since = has_ended ? std::optional(active.ended_since.value_or(now)) : std::nullopt;
  }
}

// Must precede the node update of a poll: a later node list could show the nodes as allocated to the job itself.
void JobTracker::cancel_blocked_wide_jobs() {
  const auto now = clock_.get_steady_time();
  // While another job of the run is running, a wide job may only be waiting under a limit on running jobs. Otherwise
  // its node count may be the cause.
  if (has_started_job()) last_running_time_ = now;
  const Duration timeout = std::min(kWideJobStartTimeout, run_.get_info().settings.max_wait / 5);
  for (const auto& [index, active] : jobs_) {
    const Job& job = state_.jobs[index];
    if (!job.is_wide() || !active.slurm_job || !active.is_pending()) continue;
    const bool is_blocked = nodes_.get_update_time() > active.tracked_since && nodes_.is_any_allocated(job.get_nodes());
    if (is_blocked || now - std::max(active.tracked_since, last_running_time_) >= timeout) request_cancel(index);
  }
}

void JobTracker::check_job(std::uint32_t index, ActiveJob& active) {
  if (active.ended_since || !active.slurm_job || active.is_cancel_requested) return;
  if (active.requeued_job) {
    request_cancel(index);  // a new job, with new record files, runs the remaining cases
  } else if (active.is_pending()) {
    check_pending_job(index, active);
  } else {
    check_running_job(index, active);
  }
}

void JobTracker::check_running_job(std::uint32_t index, ActiveJob& active) {
  const Job& job = state_.jobs[index];
  const auto now = clock_.get_steady_time();
  const Duration time_limit =
      job.time_limit_minutes > 0 ? std::chrono::minutes(job.time_limit_minutes) : Duration(24h * 365);
  const auto elapsed = now - active.running_since.value_or(active.tracked_since);
  if (elapsed > time_limit + std::max(kMinOverrunTimeout, run_.get_info().settings.max_wait)) {
    request_cancel(index, make_attempt(ErrorCode::job_overran_time_limit));
    return;
  }
  const Duration interval =
      job.is_wide() ? std::clamp<Duration>(jobs_.size() * 125ms, 1s, kMaxRecordReadInterval) : kMaxRecordReadInterval;
  if (active.slurm_job->state != SlurmJob::State::running || elapsed < interval || now < active.next_record_read_time)
    return;
  active.next_record_read_time = now + interval;
  const NodeIds allocated_nodes =
      job.is_wide() ? state_.plan.find_node_ids(expand_hostlist(active.slurm_job->nodes)) : NodeIds();
  const bool was_inactive = active.progress.is_inactive();
  active.progress.poll_all_sequences(allocated_nodes);
  if (active.progress.is_inactive() != was_inactive) rate_limiter_.expect_change(is_run_near_end());
  if (active.progress.is_stalled()) request_cancel(index);
}

void JobTracker::check_pending_job(std::uint32_t index, const ActiveJob& active) {
  const Job& job = state_.jobs[index];
  const JobShape& shape = state_.plan.get_case_shape(job.sequences[0].cases[0]);
  const Duration max_wait = run_.get_info().settings.max_wait;
  const std::string pending_reason = sanitize_text(active.slurm_job->reason, 200);
  // Slurm's pending reason does not distinguish a busy node from an unavailable one, so the node's state comes first.
  const auto node_reason = nodes_.find_unavailable_reason(shape, job.get_nodes());
  if (job.is_wide() && (node_reason || active.slurm_job->is_unschedulable)) {
    request_cancel(index);  // narrower jobs show which nodes are affected
  } else if (node_reason) {
    request_cancel(index, make_attempt(ErrorCode::node_unavailable, *node_reason));
  } else if (active.slurm_job->is_unschedulable) {
    request_cancel(index, make_attempt(ErrorCode::job_unschedulable, pending_reason));
  } else if (active.slurm_job->held && !shape.options.has_option("hold")) {
    request_cancel(index, make_attempt(ErrorCode::job_held, pending_reason.empty() ? "" : ": " + pending_reason));
  } else if (clock_.get_steady_time() - active.tracked_since >= max_wait) {
    request_cancel(index, make_attempt(ErrorCode::max_wait_exceeded, format_duration(max_wait), ""));
  }
}

void JobTracker::send_cancels() {
  while (!orphan_job_ids_.empty()) {
    controller_.cancel_job(orphan_job_ids_.back());
    orphan_job_ids_.pop_back();
  }
  for (auto& [index, active] : jobs_) {
    const auto id = state_.jobs[index].slurm_id;
    const bool may_be_reused_id = active.is_resumed && !active.slurm_job;
    if (!active.is_cancel_requested || active.is_cancel_sent || !id || may_be_reused_id) continue;
    controller_.cancel_job(*id);
    active.is_cancel_sent = true;
    rate_limiter_.expect_change();
  }
}

// The classification of an abnormal end needs the state of the job's nodes from after that end.
bool JobTracker::needs_node_update(const ActiveJob& active) const {
  const bool is_own_cancel = active.is_cancel_requested && !active.requeued_job && !active.progress.is_stalled();
  const bool is_completed = active.slurm_job && active.slurm_job->state == SlurmJob::State::completed;
  return active.ended_since && !is_own_cancel && !is_completed && nodes_.get_update_time() < *active.ended_since;
}

bool JobTracker::is_ready_to_finalize(std::uint32_t index) const {
  const ActiveJob& active = jobs_.at(index);
  if (!active.ended_since || needs_node_update(active)) return false;
  if (active.slurm_job)
    return !active.slurm_job->completing || clock_.get_steady_time() - *active.ended_since >= kEpilogTimeout;
  return state_.jobs[index].slurm_id || last_poll_time_ - *active.ended_since >= kLostSubmitTimeout;
}

bool JobTracker::has_unconfirmed_submission() const {
  return std::ranges::any_of(
      jobs_, [&](const auto& job) { return !state_.jobs[job.first].slurm_id && !job.second.ended_since; });
}

bool JobTracker::has_started_job() const {
  return std::ranges::any_of(jobs_, [](const auto& job) { return job.second.running_since.has_value(); });
}

bool JobTracker::has_pending_job() const {
  return std::ranges::any_of(jobs_, [](const auto& job) { return job.second.is_pending(); });
}

bool JobTracker::is_run_near_end() const {
  constexpr std::size_t kMaxJobCount = 16;
  return jobs_.size() <= kMaxJobCount;
}

}  // namespace slurm_rt
