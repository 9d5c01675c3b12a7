#pragma once

// Decides which pending cases get a job, and when. Owns the submit backoff, and the job counts that enforce the limits:
// one job on each node, RunSettings::max_jobs on the cluster, and JobShape::max_jobs in a site partition.

#include "job_tracker.h"
#include "result_collector.h"
#include "slurm_rt/job/job_builder.h"

namespace slurm_rt {

class SubmissionQueue {
 public:
  // Counts the jobs of the cluster that the journal has not finalized.
  SubmissionQueue(Run& run, std::uint32_t cluster_index, Controller& controller, const NodeStateCache& nodes,
                  JobTracker& tracker, ResultCollector& collector, JobPacker& packer);

  [[nodiscard]] bool has_pending_cases() const { return !pending_cases_.get_queue().empty(); }

  // Scans the pending cases, and submits jobs for up to one second. Does nothing during a backoff, or if no scan is
  // requested.
  void submit_jobs();
  void request_scan() { is_scan_requested_ = true; }
  void end_backoff() { next_submit_time_ = {}; }

  // Emits `finalized`, removes the job from the tracker and the counts, and queues its open cases again.
  void finalize_job(JobFinalized finalized);
  void decide_dependency_failures() { decide_cases(pending_cases_.take_dependency_failures()); }

  // If no job has run for RunSettings::max_wait, decides all pending cases as untested and cancels all jobs. With only
  // the tracker's timeout for each job, every successive set of jobs for busy nodes would wait that long again.
  void enforce_max_wait();
  void restart_max_wait() { last_progress_time_ = clock_.get_steady_time(); }
  void extend_max_wait(SteadyClock::duration duration) { last_progress_time_ += duration; }

 private:
  [[nodiscard]] bool has_active_job(const NodeIds& nodes) const;
  [[nodiscard]] bool is_below_job_limits(const JobShape& shape) const;
  bool try_admit_entry(JobPacker::Entry entry);
  void evict_pending_job(std::optional<std::string_view> site_partition);
  void submit_batch(const JobPacker::Batch& batch);
  void run_local_job(std::uint32_t index, const JobRequest& request);
  void handle_refusal(std::uint32_t index, const SubmitReply& reply);
  void decide_cases(Outcomes outcomes);
  void abandon_sequence(const PendingCaseQueue::Key& key, const Attempt& attempt);
  void update_job_counts(const Job& job, int delta);
  void publish_notice_once(const std::string& message);

  Run& run_;
  const Clock& clock_;
  std::uint32_t cluster_index_;
  const ClusterState& state_;
  const RunSettings& settings_;
  Controller& controller_;
  const NodeStateCache& nodes_;
  JobTracker& tracker_;
  ResultCollector& collector_;
  JobPacker& packer_;
  PendingCaseQueue pending_cases_;
  JobBuilder job_builder_;

  std::vector<int> job_count_by_node_;
  std::map<std::string, int> job_count_by_partition_;
  bool is_scan_requested_ = true;
  Duration backoff_{0};
  SteadyTime next_submit_time_;
  std::string last_refusal_message_;
  SteadyTime last_progress_time_ = clock_.get_steady_time();
  std::set<std::string> published_notices_;
};

}  // namespace slurm_rt
