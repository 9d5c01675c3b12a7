#pragma once

// Validates the events of a stored journal, so that the code that uses a RunState needs no range checks.

#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

// Throws UsageError, naming the field and its value, if `event` has an index that is out of range for `run` or a value
// that no run writes.
void validate_event(const Event& event, const RunState& run);

}  // namespace slurm_rt
