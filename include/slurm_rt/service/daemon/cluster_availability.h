#pragma once

// A snapshot of a cluster, with the nodes that the service can test at that moment.

#include "slurm_rt/service/daemon/batch_selection.h"
#include "slurm_rt/service/daemon/service_status.h"

namespace slurm_rt::service {

struct ClusterAvailability {
  ClusterSnapshot cluster;
  WallTime time;  // just before the nodes were requested
  // Each in ascending order:
  NodeIds managed_ids;             // the nodes that the site file selects
  NodeIds idle_ids;                // the managed nodes that could start a job now
  NodeIds returnable_ids;          // the managed nodes that could, if a test had not drained them
  std::size_t max_batch_size = 0;  // of the nodes under test at one time

  ClusterAvailability() = default;
  ClusterAvailability(ClusterSnapshot snapshot, WallTime request_time, const ClusterTarget& target,
                      const ServiceSettings& settings);

  // Converted to this machine's clock, and never later than the true time.
  [[nodiscard]] OptionalTime get_boot_time(NodeId id) const;
  [[nodiscard]] Strings get_node_names(const NodeIds& ids) const;
  [[nodiscard]] std::vector<SweepCandidate> get_sweep_candidates(const ClusterServiceState& state,
                                                                 const SuiteGroup& group) const;
  // Returns how many nodes of each type could be in one run, if they were idle at the same time.
  [[nodiscard]] std::vector<std::size_t> get_max_batch_size_by_type() const;

  // Sets the members of `status` that describe nodes and suite groups.
  void fill_status(const ClusterServiceState& state, const ServiceSettings& settings, ClusterStatus& status) const;
};

}  // namespace slurm_rt::service
