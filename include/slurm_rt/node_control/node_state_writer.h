#pragma once

#include "slurm_rt/node_control/audit_log.h"
#include "slurm_rt/policy/drain_decision.h"
#include "slurm_rt/slurm/controller.h"

namespace slurm_rt {

struct NodeWriteResult {
  Node before;
  DrainDecision decision;
  Node after;  // as read back; equal to `before` if nothing was written
};

// The only code that drains or undrains a node. It reads the node, applies the ownership rules, appends to `audit_log`,
// calls `before_write`, writes, and reads the node back. If one of these steps throws, the later ones do not run, so
// no change is unrecorded.
//
// Throws SystemError if a step fails or the write had no effect. The node's state is then unknown.
NodeWriteResult write_node_state(Controller& controller, const AuditLog& audit_log, const std::string& node,
                                 const NodeStateRequest& request,
                                 const std::function<void(const Node& before)>& before_write = {});

}  // namespace slurm_rt
