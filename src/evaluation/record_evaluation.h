#pragma once

// Evaluates how a case ended, before its patterns and metrics are applied.

#include "slurm_rt/evaluation/case_evaluator.h"

namespace slurm_rt {

// Returns a pass if the case exited with an allowed status, so that its output decides.
Attempt evaluate_record(const CaseRecord& record, const Criteria& criteria, const CaseContext& context);

// Returns the last 5 lines of `range`, sanitized for display.
Strings read_last_lines(const std::function<ByteSource(ByteRange)>& open, ByteRange range);

}  // namespace slurm_rt
