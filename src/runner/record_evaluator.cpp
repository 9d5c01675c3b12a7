#include "slurm_rt/runner/record_evaluator.h"

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {

std::vector<Attempt> RecordEvaluator::evaluate_records(const CaseIds& case_ids, const ResultFiles& files,
                                                       const ResultRecords& records, JobTimes job_times) {
  CaseContext context{.open_out = files.make_opener(".out"),
                      .open_err = files.make_opener(".err"),
                      .job_start = job_times.start,
                      .job_end = job_times.end};
  std::vector<Attempt> attempts;
  for (const CaseRecord& record : records.cases) {
    const CaseId id = case_ids[attempts.size()];
    context.time_limit = plan_.get_case_time_limit(id);
    const CaseEvaluator& evaluator =
        evaluators_.try_emplace(plan_.cases[id].task_id, plan_.get_case_task(id)).first->second;
    try {
      attempts.push_back(evaluator.evaluate_case(record, context));
    } catch (const SystemError& error) {
      if (on_unreadable_output_ == OnUnreadableOutput::throw_system_error) throw;
      attempts.push_back(make_attempt(ErrorCode::output_unreadable, error.what()));
    }
  }
  return attempts;
}

}  // namespace slurm_rt
