#pragma once

// Converts case sequences into a job request.

#include "slurm_rt/job/job_name_codec.h"
#include "slurm_rt/journal/run.h"
#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt {

// Stages the files and writes the scripts of one cluster's jobs. Jobs with the same tasks share a script.
class JobBuilder {
 public:
  JobBuilder(const Run& run, std::uint32_t cluster);

  // Throws SystemError if the files cannot be written to the run directory.
  std::pair<Job, JobRequest> prepare_job(std::vector<CaseSequence> sequences, std::uint32_t job_index);

  // Runs a prepared job on this machine, and returns its end state as Slurm would report it.
  [[nodiscard]] SlurmJob run_locally(const Job& job, const JobRequest& request) const;

  [[nodiscard]] const JobNameCodec& get_name_codec() const { return name_codec_; }

 private:
  struct ScriptFile {
    std::string relative_path;  // to the run directory
    std::string text;
  };

  void configure_wide_job(JobRequest& request, const Job& job) const;
  const ScriptFile& get_or_create_script(const CaseIds& cases, const JobOptions& options, std::uint32_t job_index);

  const Run& run_;
  std::uint32_t cluster_;
  const Plan& plan_;
  RunDirectory directory_;
  JobNameCodec name_codec_;
  Environment caller_environment_ = get_current_environment();
  std::map<std::vector<TaskId>, ScriptFile> scripts_;
};

// Returns the options of a job that runs `sequence`, without the tag of JobNameCodec.
JobOptions make_sequence_options(const Plan& plan, const CaseSequence& sequence);

}  // namespace slurm_rt
