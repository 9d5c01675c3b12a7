#pragma once

// The phases of a run on one cluster.

#include "slurm_rt/journal/run.h"
#include "slurm_rt/slurm/controller.h"

namespace slurm_rt {

// Runs all phases on one cluster: loads the baselines, begins the return transaction, dispatches the plan and each
// diagnosis round, drains nodes, and finishes the return transaction. It continues from the journal's state, so
// `resume` and `cancel` call it too. `nodes` is a current node list, or null.
void run_cluster(Run& run, std::uint32_t cluster_index, Controller& controller, const NodeList* nodes);

}  // namespace slurm_rt
