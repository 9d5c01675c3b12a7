#pragma once

// The entry point of planning: converts test variants and a cluster snapshot into a Plan, with no I/O.

#include "slurm_rt/model/run_state.h"
#include "slurm_rt/model/state_filter.h"
#include "slurm_rt/plan/rerun.h"
#include "slurm_rt/plan/targets.h"

namespace slurm_rt {

inline constexpr std::size_t kMaxCases = 5'000'000;

struct PlanRequest {
  std::vector<Variant> variants;          // each after its dependencies
  JobOptions options;                     // from the command line
  std::optional<StateFilter> distribute;  // null to run each variant once, on nodes that Slurm chooses
  unsigned repeat_count = 1;
  unsigned sample_size = 0;  // the number of nodes to choose at random; 0 for all nodes
  unsigned seed = 0;
  bool wake = false;
  bool local = false;       // the cluster represents this machine, and job options are ignored
  unsigned group_size = 0;  // the node count of every test; 0 to keep each test's own
  bool all_pairs = false;
  bool returning = false;  // the runner calls plan_return() instead of plan_cluster()
  // The nodes that the service has undrained for this run. Slurm no longer shows the drains that their verdicts need.
  ReturnBatch service_return_batch;
  RerunSelection rerun_selection;  // a cluster that has no entry is planned in full
};

// `all_clusters` holds every cluster of the run: a name is an error only if none of them has it. Throws UsageError.
ClusterPlanned plan_cluster(const PlanRequest& request, const ClusterTarget& target, const ClusterSnapshot& cluster,
                            const std::vector<const ClusterSnapshot*>& all_clusters);

}  // namespace slurm_rt
