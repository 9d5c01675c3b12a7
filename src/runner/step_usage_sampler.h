#pragma once

// Samples the CPU use of a case that is near its time limit, for the message of its timeout. No verdict depends on it.

#include "active_job.h"
#include "slurm_rt/job/result_records.h"
#include "slurm_rt/slurm/controller.h"

namespace slurm_rt {

class StepUsageSampler {
 public:
  // Identifies a case within a job.
  struct CasePosition {
    std::uint32_t sequence_index = 0;
    std::size_t case_index = 0;  // into CaseSequence::cases

    auto operator<=>(const CasePosition&) const = default;
  };

  StepUsageSampler(const Run& run, std::uint32_t cluster_index, Controller& controller)
      : directory_(run.get_directory()),
        clock_(run.get_clock()),
        cluster_index_(cluster_index),
        state_(run.get_cluster(cluster_index)),
        controller_(controller) {}

  // Takes the samples that are due.
  void sample_jobs(const ActiveJobs& jobs);
  void remove_job(std::uint32_t job_index) { samples_by_job_.erase(job_index); }

  // Returns a text such as "still running on n1 (using CPU)".
  [[nodiscard]] std::string format_usage(std::uint32_t job_index, CasePosition position) const;

 private:
  struct Sample {
    SteadyTime time;
    std::vector<StepUsage> steps;
  };
  struct JobSamples {
    std::optional<SteadyTime> next_check_time;
    std::map<CasePosition, std::vector<Sample>> samples_by_case;  // the last two of each
  };
  struct LateCase {
    CasePosition position;
    SteadyTime sample_deadline;
  };

  [[nodiscard]] ResultRecords read_records(std::uint32_t job_index, std::uint32_t sequence_index) const;
  [[nodiscard]] std::vector<LateCase> find_late_cases(std::uint32_t job_index, SteadyTime running_since) const;
  void sample_job(std::uint32_t job_index, SteadyTime running_since, JobSamples& job_samples);

  RunDirectory directory_;
  const Clock& clock_;
  std::uint32_t cluster_index_;
  const ClusterState& state_;
  Controller& controller_;
  std::map<std::uint32_t, JobSamples> samples_by_job_;
  SteadyTime next_request_time_;
};

}  // namespace slurm_rt
