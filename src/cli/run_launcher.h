#pragma once

// Starts a run in the foreground or the background, for `run` and `rerun`.

#include "run_output.h"
#include "slurm_rt/runner/multi_cluster_runner.h"

namespace slurm_rt {

struct LaunchRequest {
  RunInfo info;  // without `id`, `directory` and `start_time`
  RerunSelection rerun_selection;
  std::string run_dir;
  bool detach = false;
  OutputOptions output;
};

// Plans and executes a new run, prints its results, and returns its exit status.
int launch_run(LaunchRequest launch, const GlobalOptions& global);

// Contacts and plans the clusters of `info.request`, except `excluded_clusters`. Warns if no test is selected.
MultiClusterRunner plan_run(const RunInfo& info, const Site& site, RerunSelection rerun_selection,
                            const std::vector<ClusterAddress>& excluded_clusters = {});

}  // namespace slurm_rt
