#pragma once

// Tests the nodes that are in service with one suite group, and drains those that fail.

#include "slurm_rt/service/daemon/cluster_context.h"

namespace slurm_rt::service {

class SweepScheduler {
 public:
  SweepScheduler(ClusterContext& context, std::size_t group_index)
      : context_(context), group_index_(group_index), group_name_(context.settings.suites.at(group_index).get_name()) {}

  // Runs at most one batch. Returns true if that gave results.
  bool test_due_nodes();

 private:
  [[nodiscard]] std::vector<SweepCandidate> get_candidates() const;
  NodeIds select_nodes();
  void update_tests_alert(const WorkerResponse& response);
  void invalidate_uncompared_passes(WorkerResponse& response) const;
  std::vector<ConfirmedFailure> collect_failures(const WorkerResponse& response);
  void record_results(const WorkerResponse& response, WallTime start_time);
  DrainPolicy update_drain_policy();
  void drain_failed_nodes(const std::vector<ConfirmedFailure>& failures, const std::string& run_directory);
  void record_drain(const NodeChange& change, WallTime now, const std::string& run_directory);

  ClusterContext& context_;
  std::size_t group_index_;
  std::string group_name_;
  std::set<std::string> attempted_nodes_;   // with --once, which attempts each node one time
  std::set<std::string> untestable_nodes_;  // those that keep the `tests` alert active
};

}  // namespace slurm_rt::service
