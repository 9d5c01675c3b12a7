#pragma once

// The reference values that a run's comparisons take from earlier runs.

#include "slurm_rt/journal/run.h"

namespace slurm_rt {

// Loads the peer baselines of `info.rerun_of` and the history baselines of `plan`. Returns std::nullopt if `plan` needs
// neither. A read error is stored in Baselines::error_message.
std::optional<Baselines> load_baselines(const RunInfo& info, const Plan& plan, const HistoryLookup& history_lookup);

}  // namespace slurm_rt
