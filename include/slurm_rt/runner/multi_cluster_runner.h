#pragma once

// Plans and runs all clusters of a run, each in its own thread.

#include "slurm_rt/journal/run.h"
#include "slurm_rt/plan/planner.h"

namespace slurm_rt {

// Loads the snapshots concurrently. A cluster whose snapshot is late is planned in run_clusters(), so that it does not
// delay the others.
class MultiClusterRunner {
 public:
  // Submits nothing. Throws UsageError for an invalid request, and SystemError if no cluster responds. With
  // `any_cluster`, keeps only the cluster that can start first.
  MultiClusterRunner(PlanRequest request, std::vector<ClusterTarget> targets, const std::string& mock_file,
                     bool any_cluster);
  MultiClusterRunner(MultiClusterRunner&& other) noexcept;
  ~MultiClusterRunner();

  [[nodiscard]] std::size_t get_cluster_count() const;

  // Adds the plans that the constructor made to `run`.
  void add_ready_plans(Run& run);

  // Plans the remaining clusters and, except in a dry run, runs all. Returns when every cluster has finished.
  void run_clusters(Run& run);

 private:
  struct Cluster;

  void wait_for_snapshots(std::optional<Duration> timeout_after_first);
  void plan_responding_clusters();
  void keep_earliest_cluster();
  void plan_and_run_cluster(Run& run, Cluster& cluster);

  PlanRequest request_;
  std::vector<std::unique_ptr<Cluster>> clusters_;
};

// Continues each cluster that `run` already has, concurrently, for `resume` and `cancel`.
void resume_clusters(Run& run);

}  // namespace slurm_rt
