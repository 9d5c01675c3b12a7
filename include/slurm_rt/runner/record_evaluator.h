#pragma once

// The interpretation of a sequence's result records, which `run` and `vet` share.

#include <map>

#include "slurm_rt/job/result_files.h"

namespace slurm_rt {

// Converts case records to attempts. Caches one CaseEvaluator for each task.
class RecordEvaluator {
 public:
  enum class OnUnreadableOutput : std::uint8_t { return_error_attempt, throw_system_error };

  // In seconds since 1970, on the controller's clock.
  struct JobTimes {
    double start = 0;
    double end = 0;
  };

  RecordEvaluator(const Plan& plan, OnUnreadableOutput on_unreadable_output)
      : plan_(plan), on_unreadable_output_(on_unreadable_output) {}

  // Returns one attempt for each of `records.cases`, which belong to the first cases of `case_ids`.
  std::vector<Attempt> evaluate_records(const CaseIds& case_ids, const ResultFiles& files, const ResultRecords& records,
                                        JobTimes job_times);

 private:
  const Plan& plan_;
  OnUnreadableOutput on_unreadable_output_;
  std::map<TaskId, CaseEvaluator> evaluators_;
};

// Returns how long a working node may take to write its next record: the time limit of the first case of `case_ids`
// that has no record, plus `grace_period`. Such a case must exist.
inline Duration get_record_timeout(const Plan& plan, const CaseIds& case_ids, const ResultRecords& records,
                                   Duration grace_period) {
  return plan.get_case_time_limit(case_ids[records.cases.size()]) + grace_period;
}

}  // namespace slurm_rt
