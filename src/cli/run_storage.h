#pragma once

// What is stored for a run besides its journal: report.json and the history.

#include "slurm_rt/journal/run.h"

namespace slurm_rt {

// Returns a lookup of each node's earlier metric values in the user's history.
HistoryLookup make_history_lookup();

// Writes report.json and adds the run to the history. A failure to write the report is recorded in `state.ended`.
void save_run_results(RunState& state);

// Ends `run`, and calls save_run_results().
RunState finish_and_save_run(Run& run);

}  // namespace slurm_rt
