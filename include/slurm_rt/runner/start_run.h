#pragma once

// Starts a new run: the entry point of `run`, `rerun`, `vet`, `doctor` and the service's worker.

#include "slurm_rt/runner/multi_cluster_runner.h"

namespace slurm_rt {

struct RunConfig {
  RunInfo info;                           // start_run() sets `id`, `directory` and `cluster_count`
  std::optional<RunDirectory> directory;  // an existing, empty run directory
  fs::path parent_directory;              // passed to RunDirectory::create() if `directory` is not set
  // Links the run into the user's run index and stores absolute suite paths, for `rerun` from another directory.
  bool is_indexed = false;
  bool simulates_submissions = true;  // if false, a dry run has plans but no jobs
  std::vector<RunObserver*> observers;
  HistoryLookup history_lookup;
  // Called after the journal has the plans that are ready, and before the first submission.
  std::function<void(const RunInfo&)> on_started;
};

// Loads the suites of `info.request`, and combines them with its options. Throws UsageError.
PlanRequest make_plan_request(const RunInfo& info, const Site& site);

// Contacts and plans the clusters that `info` selects, except `excluded_clusters`. Throws as MultiClusterRunner does.
MultiClusterRunner plan_clusters(PlanRequest request, const RunInfo& info, const Site& site,
                                 const std::vector<ClusterAddress>& excluded_clusters = {});

// Executes the plans of `runner`, and returns the final state. Planning precedes this call, so a usage error creates
// no run directory. A dry run has no directory, journal, observers or callbacks.
RunState start_run(RunConfig config, MultiClusterRunner runner);

// The same for a run whose plans `execute` adds and executes. The caller sets `config.info.cluster_count`.
RunState start_run(RunConfig config, const std::function<void(Run&)>& execute);

}  // namespace slurm_rt
