#pragma once

// The in-memory state of a job between its submission and its JobFinalized event.

#include <map>

#include "job_progress_monitor.h"
#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt {

struct ActiveJob {
  JobProgressMonitor progress;
  SteadyTime tracked_since;
  bool is_resumed = false;               // an earlier process submitted it, so Slurm may have reused its id
  std::optional<SlurmJob> slurm_job;     // at the latest poll
  std::optional<SlurmJob> requeued_job;  // at the first poll that showed a requeue
  std::optional<SteadyTime> running_since;
  std::optional<SteadyTime> ended_since;  // it has ended, or Slurm does not list it
  SteadyTime next_record_read_time;

  bool is_cancel_requested = false;
  bool is_cancel_sent = false;
  std::optional<Attempt> cancel_attempt;  // the result of its unfinished cases; std::nullopt if they stay open
  bool had_controller_outage = false;     // a poll failed before the job ended

  [[nodiscard]] bool is_pending() const {
    return !ended_since && (!slurm_job || slurm_job->state == SlurmJob::State::pending);
  }
};

// The key is an index into ClusterState::jobs.
using ActiveJobs = std::map<std::uint32_t, ActiveJob>;

}  // namespace slurm_rt
