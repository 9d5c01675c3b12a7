#pragma once

// Converts the results of a run into requests to drain nodes and to keep return candidates drained. Changes no node.

#include "slurm_rt/model/run_results.h"
#include "slurm_rt/policy/drain_policy.h"

namespace slurm_rt {

// Returns the nodes that failed a test with all `retries` used, except return candidates.
std::vector<ConfirmedFailure> find_confirmed_failures(const ClusterState& cluster, const ClusterResults& results,
                                                      unsigned retries);

struct RunDrainPlan {
  std::vector<NodeDrainRequest> drains;
  std::string note;  // why failed nodes are not in `drains`; empty if all are
};

// Returns the drains of `run --drain`. A node that this run has already handled is not drained a second time, because
// an administrator may have resumed it.
RunDrainPlan plan_run_drains(const ClusterState& cluster, const ClusterResults& results, const RunSettings& settings);

// Returns the drain to apply after the retest of `candidate`. Null if it passed every case and met every requirement.
std::optional<NodeDrainRequest> evaluate_return(const ClusterState& cluster, const ClusterResults& results,
                                                const ReturnCandidate& candidate);

// Marks each return candidate that passed without meeting its requirements as untested, and its cases too.
void mark_incomplete_returns_untested(const ClusterState& cluster, ClusterResults& results);

// Adds to `run_results` the last change of each node, and notes on the changes that were not made or would be made.
void add_node_change_notes(const RunState& run, RunResults& run_results);

}  // namespace slurm_rt
