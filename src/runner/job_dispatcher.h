#pragma once

// The submit and poll loop of one cluster. SubmissionQueue submits jobs, JobTracker follows them in Slurm, and
// ResultCollector converts each ended job to outcomes.

#include "submission_queue.h"

namespace slurm_rt {

class JobDispatcher {
 public:
  // Adopts the jobs of the cluster that the journal has not finalized.
  JobDispatcher(Run& run, std::uint32_t cluster_index, Controller& controller);

  // Returns when every case is decided, or after it has cancelled the jobs and emitted ClusterStopped. `nodes` is a
  // current node list, or null.
  void dispatch_cases(const NodeList* nodes);

 private:
  [[nodiscard]] bool has_work() const { return queue_.has_pending_cases() || !tracker_.get_jobs().empty(); }
  ClusterSnapshot load_verified_snapshot();
  void run_iteration();
  void cancel_remaining_jobs();
  // Returns whether a poll was due and succeeded.
  bool poll_controller();
  void finalize_ended_jobs(MissingRecordPolicy missing_records);

  Run& run_;
  Clock& clock_;
  std::uint32_t cluster_index_;
  const ClusterState& state_;
  Controller& controller_;
  JobPacker packer_;
  NodeStateCache nodes_;
  JobTracker tracker_;
  StepUsageSampler sampler_;
  ResultCollector collector_;
  SubmissionQueue queue_;
  std::optional<SteadyTime> outage_since_;
};

}  // namespace slurm_rt
