#pragma once

// Plans the further cases that retry outliers and isolate the faulty member of a group.

#include "slurm_rt/model/run_results.h"
#include "slurm_rt/model/state_filter.h"

namespace slurm_rt {

// Returns whether a node can run a case of the round. Called only if a round is needed.
using ReadinessLookup = std::function<Readiness(NodeId)>;

// Call it when every case is decided. Returns the outliers that have a retry left; if there are none, new groups that
// combine the members of failed groups with partners that passed. Returns std::nullopt if no case would add
// information. The caller sets RoundAdded::cluster.
std::optional<RoundAdded> plan_next_round(const ClusterState& cluster, const ClusterResults& results,
                                          const RunSettings& settings, const ReadinessLookup& get_readiness);

}  // namespace slurm_rt
