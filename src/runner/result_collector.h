#pragma once

// Converts an ended job to outcomes: reads its records, combines them with the job's end state and the node states, and
// calls classify_job_end(). Reports to the JobPacker which nodes and tasks need narrower jobs.

#include <set>

#include "node_state_cache.h"
#include "slurm_rt/evaluation/job_end_classifier.h"
#include "slurm_rt/plan/job_packer.h"
#include "slurm_rt/runner/record_evaluator.h"
#include "step_usage_sampler.h"

namespace slurm_rt {

// What to do about records that a job must have written, but that a network file system does not show yet.
enum class MissingRecordPolicy : std::uint8_t { wait, ignore };

class ResultCollector {
 public:
  ResultCollector(const Run& run, std::uint32_t cluster_index, const NodeStateCache& nodes,
                  const StepUsageSampler& sampler, JobPacker& packer);

  // Returns std::nullopt while it waits for missing records, for at most RunSettings::file_wait.
  std::optional<JobFinalized> collect_results(std::uint32_t job_index, const ActiveJob& active,
                                              MissingRecordPolicy missing_records);

  // Returns `attempt` as the final outcome of each of `cases`, which cannot run. A case fails instead if its last job
  // left no result and its node is now dead.
  [[nodiscard]] Outcomes make_abandoned_outcomes(const CaseIds& cases, const Attempt& attempt) const;

 private:
  // One sequence of an ended job.
  struct EndedSequence {
    std::uint32_t job_index;
    std::uint32_t sequence_index;
    const CaseSequence& sequence;
    const ActiveJob& active;
    ResultFiles files;
    ResultRecords records;

    // Returns whether the records end before the last case, and state no cause.
    [[nodiscard]] bool is_truncated() const {
      return records.cases.size() < sequence.cases.size() && !records.called_srun && !records.is_aborted();
    }
  };

  [[nodiscard]] EndedSequence read_sequence(std::uint32_t job_index, std::uint32_t sequence_index,
                                            const ActiveJob& active) const;
  [[nodiscard]] bool should_wait_for_records(const EndedSequence& ended) const;
  [[nodiscard]] NodeIds get_actual_nodes(const EndedSequence& ended) const;
  [[nodiscard]] bool has_rebooted(const EndedSequence& ended) const;
  [[nodiscard]] bool has_failed_node(const CaseSequence& sequence) const;
  [[nodiscard]] bool should_retry(CaseId id, const Attempt& attempt) const;
  void add_node_states(const NodeIds& nodes, JobEndState& end_state) const;
  std::vector<Attempt> evaluate_records(const EndedSequence& ended);
  JobEndState collect_end_state(EndedSequence& ended);
  // Returns whether the classification leaves no case of the sequence without a result.
  bool append_outcomes(const EndedSequence& ended, JobEndState end_state, Outcomes& outcomes);
  void check_wide_job_failures(const Job& job, Outcomes& outcomes);

  const Run& run_;
  const Clock& clock_;
  std::uint32_t cluster_index_;
  const ClusterState& state_;
  const NodeStateCache& nodes_;
  const StepUsageSampler& sampler_;
  JobPacker& packer_;
  RecordEvaluator evaluator_;
  std::map<std::uint32_t, std::uint32_t> incomplete_sequence_by_job_;  // the first one to read at the next call
  std::map<CaseId, unsigned> resubmit_counts_;
  std::set<CaseId> unreported_case_ids_;  // their node may have died undetected during their last job
};

}  // namespace slurm_rt
