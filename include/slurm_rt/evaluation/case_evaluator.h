#pragma once

// Converts the result record and the output of one case into an attempt.

#include "slurm_rt/evaluation/line_search.h"
#include "slurm_rt/model/outcome.h"

namespace slurm_rt {

// The result record that the job script wrote for one case.
struct CaseRecord {
  enum class Termination : std::uint8_t { exited, timed_out, unkillable, output_lost };

  Termination end = Termination::exited;
  bool is_setup_complete = false;  // its modules were loaded and its `before` ran
  int exit_status = 0;
  double seconds = 0;
  ByteRange out;
  ByteRange err;
  std::vector<std::optional<ByteRange>>
      files;  // for each of Criteria::get_files(), its range in the output file; null if unreadable
};

// The inputs of an evaluation, besides the record.
struct CaseContext {
  std::function<ByteSource(ByteRange)> open_out;
  std::function<ByteSource(ByteRange)> open_err;
  Duration time_limit{};
  double job_start = 0;  // by the controller's clock
  double job_end = 0;
};

// Applies the criteria of one task to its cases. The task must outlive the evaluator.
class CaseEvaluator {
 public:
  explicit CaseEvaluator(const Task& task);

  [[nodiscard]] Attempt evaluate_case(const CaseRecord& record, const CaseContext& context) const;

 private:
  struct Matches;

  [[nodiscard]] Attempt evaluate_output(const CaseRecord& record, const CaseContext& context) const;
  void search_output(const OutputSource& source, const ByteSource& bytes, Matches& matches) const;

  const Task& task_;
  std::vector<LinePattern> expectations_;
  std::vector<LinePattern> metrics_;
};

}  // namespace slurm_rt
