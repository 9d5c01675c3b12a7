#pragma once

// Selects the cases of an earlier run that `slurm-rt rerun` repeats.

#include <map>

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// The node names on which to run each variant again. They are empty for a variant that never had nodes.
using NodesByLabel = std::map<std::string, Strings>;
using RerunSelection = std::map<std::string, NodesByLabel>;  // by cluster name

// Selects the test cases that are failed, in error, untested or inconclusive, and those skipped because of them.
RerunSelection select_rerun_cases(const RunState& run, const RunResults& results);

}  // namespace slurm_rt
