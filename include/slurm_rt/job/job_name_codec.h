#pragma once

// Tags a run's jobs in Slurm, so that they can be found without their ids and are never mistaken for other jobs.

#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt {

// Writes and parses the tag "slurm-rt.RUN_ID.CLUSTER.JOB_INDEX".
class JobNameCodec {
 public:
  JobNameCodec(const std::string& run_id, std::uint32_t cluster);

  // Sets job-name to the tag. If the user has set job-name, appends the tag to the comment.
  void set_job_name(JobOptions& options, std::uint32_t job_index) const;

  // Returns the job index in the tag of `job`, or std::nullopt if it has no tag of this run and cluster.
  [[nodiscard]] std::optional<std::uint32_t> find_job_index(const SlurmJob& job) const;

 private:
  std::string prefix_;
};

}  // namespace slurm_rt
