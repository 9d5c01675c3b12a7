#include "slurm_rt/node_control/node_state_writer.h"

namespace slurm_rt {
namespace {

// In an update, Slurm would take ALL, a hostlist or the name of a node set for many nodes. This lookup rejects them.
Node load_required_node(Controller& controller, const std::string& name) {
  auto node = controller.load_node(name);
  if (!node) throw SystemError("the controller knows no node '{}'", sanitize_text(name, 80));
  return std::move(*node);
}

}  // namespace

NodeWriteResult write_node_state(Controller& controller, const AuditLog& audit_log, const std::string& node,
                                 const NodeStateRequest& request,
                                 const std::function<void(const Node& before)>& before_write) {
  const Node before = load_required_node(controller, node);
  const DrainDecision decision = evaluate_request(before, request);
  if (!decision.is_write()) return {before, decision, before};

  const bool is_drain = std::holds_alternative<DrainRequest>(request);
  audit_log.append_entry({.action = is_drain ? AuditLog::Action::drain : AuditLog::Action::undrain,
                          .nodes = {before.name},
                          .reason = is_drain ? decision.reason : get_owner(request).format_prefix(),
                          .before = &before});
  if (before_write) before_write(before);
  if (is_drain) {
    controller.drain_node(node, decision.reason);
  } else {
    controller.undrain_node(node);
  }

  const Node after = load_required_node(controller, node);
  if (after.state.has_any_flag(NodeState::drain) != is_drain) {
    throw SystemError("{} is {} ('{}') just after the controller accepted its {}", node, after.state.to_string(),
                      sanitize_text(after.reason, 120), is_drain ? "drain" : "undrain");
  }
  return {before, decision, after};
}

}  // namespace slurm_rt
