#pragma once

// The JUnit XML report, for CI systems.

#include "slurm_rt/report/json.h"

namespace slurm_rt {

// Writes a <testsuite> for each variant on each cluster, and a <testcase> for each case.
void write_junit_report(const RunState& run, const RunResults& results, const TextSink& sink);

}  // namespace slurm_rt
