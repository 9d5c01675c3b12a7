#pragma once

#include <expected>

#include "slurm_rt/base/clock.h"
#include "slurm_rt/node_control/node_state_writer.h"

namespace slurm_rt {

// The write-ahead log from which a return transaction is finished after a crash. `run` keeps it in its journal, and the
// service in its state file.
class NodeChangeLog {
 public:
  virtual ~NodeChangeLog() = default;

  virtual void append_change(NodeChange change) = 0;
  // `may_exist` is true from before the reservation is created until after it is deleted.
  virtual void set_reservation_state(bool may_exist) = 0;
  // Returns after everything so far is on disk. Throws SystemError.
  virtual void sync() = 0;
  [[nodiscard]] virtual const std::vector<NodeChange>& get_changes() const = 0;
};

// Executes drains and returns for `run` and the service. It decides nothing and reads no file, so a root process can
// use it on requests that it has validated.
class NodeStateManager {
 public:
  // Returns the drain to apply to a candidate after its retest, or null to return it to service.
  using ReturnEvaluator = std::function<std::optional<NodeDrainRequest>(const ReturnCandidate&)>;
  // Tests the candidates and leaves no job in the reservation. It is also called if they could not be reserved and
  // undrained, with that error in `preparation`, because jobs of a crashed process may remain.
  using RetestFunction = std::function<ReturnEvaluator(const std::expected<void, std::string>& preparation)>;

  NodeStateManager(Controller& controller, Clock& clock, AuditLog audit_log)
      : controller_(controller), clock_(clock), audit_log_(std::move(audit_log)) {}

  // Reports the result for each node to `on_change`. At the end, throws SystemError if a node could not be drained.
  void drain_nodes(const std::vector<NodeDrainRequest>& drains, const std::function<void(NodeChange)>& on_change);

  // Reserves the batch for `user`, undrains each of `candidates` whose reason is unchanged, calls `retest`, and then
  // calls finish_return_transaction(). The reservation lasts a year and is deleted last, so after a crash at any point
  // a bad node is drained or reserved. It may be called again with the same `log`.
  void run_return_transaction(const ReturnBatch& batch, const std::vector<ReturnCandidate>& candidates,
                              const std::string& user, NodeChangeLog& log, const RetestFunction& retest);

  // Drains or returns each node that `log` shows as undrained for a retest, and deletes the reservation. The default
  // evaluator restores every drain, which is the recovery from a crash. Throws Error if a step fails; the reservation
  // then stays, and this may be called again.
  void finish_return_transaction(const ReturnBatch& batch, NodeChangeLog& log,
                                 const ReturnEvaluator& evaluate = make_restore_request);

 private:
  void apply_drains(const std::vector<NodeDrainRequest>& drains, NodeChange::Kind kind,
                    const std::function<void(NodeChange)>& on_change);
  void create_reservation(const ReturnBatch& batch, const std::string& user, NodeChangeLog& log);
  void undrain_candidates(const std::vector<ReturnCandidate>& candidates, NodeChangeLog& log);
  NodeChange confirm_return(const ReturnCandidate& candidate);
  void delete_reservation(const ReturnBatch& batch);
  void audit_error(const Strings& nodes, const std::string& message) const;

  Controller& controller_;
  Clock& clock_;
  AuditLog audit_log_;
};

}  // namespace slurm_rt
