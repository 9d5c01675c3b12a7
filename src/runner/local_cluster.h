#pragma once

// The substitute for a Slurm cluster under --local.

#include "slurm_rt/model/cluster.h"

namespace slurm_rt {

// Returns a cluster whose only node is this machine.
ClusterSnapshot make_local_snapshot();

}  // namespace slurm_rt
