#pragma once

// The plain-text summary of a run, and the table of `status --steps`.

#include "slurm_rt/report/json.h"
#include "slurm_rt/report/terminal_style.h"

namespace slurm_rt {

// Returns the failures, grouped by cause, and then a hostlist for each verdict. On a terminal it fits on one screen.
std::string format_summary(const RunState& run, const RunResults& results, RunStatus status,
                           const TerminalStyle& style);

std::string format_steps(const std::vector<ClusterSteps>& clusters);

}  // namespace slurm_rt
