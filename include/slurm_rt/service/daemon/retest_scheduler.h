#pragma once

// Retests the nodes that a test has drained, inside a reservation, and returns those that pass to service.

#include "slurm_rt/service/daemon/cluster_context.h"

namespace slurm_rt::service {

class RetestScheduler {
 public:
  explicit RetestScheduler(ClusterContext& context) : context_(context) {}

  // Runs at most one return transaction. Returns true if it made progress.
  bool retest_due_nodes();
  // Marks the latest transaction as unfinished if its reservation exists, and raises an alert for any other reservation
  // of the service.
  void check_reservations();
  // Finishes the latest transaction after a crash or an error: every node that it undrained gets its drain back.
  void recover_transaction();

 private:
  NodeIds select_due_nodes();
  [[nodiscard]] Strings select_partners(std::uint32_t type_index, std::size_t candidate_count) const;
  bool plan_return_batch(NodeIds due_ids);
  bool run_transaction();
  WorkerResponse run_retest(const std::expected<void, std::string>& preparation);
  void wait_until_responding();
  void record_transaction_end(const std::vector<NodeChange>& changes, const WorkerResponse& response,
                              const std::optional<std::string>& error);
  void record_returned_node(const std::string& node, const std::string& run_directory);
  void report_unreturned_node(const NodeChange& change, const WorkerResponse& response);

  ClusterContext& context_;
};

}  // namespace slurm_rt::service
