#pragma once

// The differences between two runs, as docs/history.md describes them.

#include "slurm_rt/base/table.h"
#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

struct EvaluatedRun {
  const RunState& run;
  const RunResults& results;
};

// Returns one row for each change, regressions first. `threshold` is the smallest relative change of a metric to
// report.
Table compare_runs(EvaluatedRun before, EvaluatedRun after, double threshold);

}  // namespace slurm_rt
