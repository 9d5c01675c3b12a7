#pragma once

// Tests the nodes of an existing allocation with srun steps.

#include "slurm_rt/journal/run.h"

namespace slurm_rt {

// Runs the plan of the only cluster of `run` in steps of this process's job, until every case is decided or the run
// stops. Each node must start its script within RunSettings::max_wait.
void vet_allocation(Run& run);

}  // namespace slurm_rt
