#pragma once

// Derives case statuses, node verdicts and the exit status from the attempts of a run.

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// `run` may be unfinished. The results point into `run`, which must outlive them.
RunResults compute_run_results(const RunState& run);

// Returns the results of one cluster, without the node changes and the notes about draining.
ClusterResults compute_cluster_results(const ClusterState& cluster, bool dry_run = false);

}  // namespace slurm_rt
