#pragma once

// Follows the active jobs of one cluster, with one load_jobs() request for each poll, and cancels those that cannot
// finish. Each `index` is an index into ClusterState::jobs.

#include "active_job.h"
#include "node_state_cache.h"
#include "poll_rate_limiter.h"
#include "slurm_rt/job/job_name_codec.h"
#include "slurm_rt/slurm/controller.h"

namespace slurm_rt {

class JobTracker {
 public:
  JobTracker(Run& run, std::uint32_t cluster_index, Controller& controller, NodeStateCache& nodes);

  [[nodiscard]] const ActiveJobs& get_jobs() const { return jobs_; }
  ActiveJob& add_job(std::uint32_t index);
  void remove_job(std::uint32_t index) { jobs_.erase(index); }

  // Polls if a poll is due, and returns whether it was. Also updates the node cache periodically, while a job is
  // pending or `has_pending_cases`. Throws SystemError if the controller does not respond.
  bool poll_jobs(bool has_pending_cases);

  // The next poll cancels the job. See ActiveJob::cancel_attempt.
  void request_cancel(std::uint32_t index, std::optional<Attempt> cancel_attempt = std::nullopt);
  void request_cancel_all(const std::optional<Attempt>& cancel_attempt = std::nullopt);

  // Returns whether the job has ended, and further polls would add no information about it.
  [[nodiscard]] bool is_ready_to_finalize(std::uint32_t index) const;

  // Returns whether the reply to a submission was lost, and no poll has succeeded since.
  [[nodiscard]] bool has_unconfirmed_submission() const;
  // Returns whether any active job has been seen running.
  [[nodiscard]] bool has_started_job() const;

 private:
  void poll_result_files();
  std::map<std::uint32_t, SlurmJob> match_jobs(std::vector<SlurmJob> slurm_jobs);
  void update_jobs(std::map<std::uint32_t, SlurmJob> slurm_job_by_index);
  void cancel_blocked_wide_jobs();
  void check_job(std::uint32_t index, ActiveJob& active);
  void check_running_job(std::uint32_t index, ActiveJob& active);
  void check_pending_job(std::uint32_t index, const ActiveJob& active);
  void send_cancels();
  [[nodiscard]] bool has_pending_job() const;
  [[nodiscard]] bool is_run_near_end() const;
  [[nodiscard]] bool needs_node_update(const ActiveJob& active) const;

  Run& run_;
  const Clock& clock_;
  std::uint32_t cluster_index_;
  const ClusterState& state_;
  Controller& controller_;
  NodeStateCache& nodes_;
  JobNameCodec name_codec_;
  ActiveJobs jobs_;
  std::vector<std::uint32_t> orphan_job_ids_;  // Slurm's ids of jobs that appeared after they were finalized as lost
  PollRateLimiter rate_limiter_;
  SteadyTime last_poll_time_;
  SteadyTime last_running_time_;  // of the last poll at which has_started_job() was true
  SteadyTime next_file_poll_time_;
  SteadyClock::duration node_update_interval_ = std::chrono::seconds(3);
  std::int64_t results_mtime_ns_ = 0;
};

}  // namespace slurm_rt
