#include "slurm_rt/policy/drain_decision.h"

#include <fmt/format.h>

#include <utility>

namespace slurm_rt {
namespace {

using Decision = DrainDecision::Kind;

// ReturnToService can bring such a node back without an administrator.
bool is_set_down_by_slurm(const Node& node) {
  return node.state.base == NodeState::Base::down && !node.state.has_any_flag(NodeState::drain | NodeState::fail) &&
         (node.reason == "Not responding" || node.reason == "Node unexpectedly rebooted");
}

bool may_replace_drain(const DrainReason& current, const DrainRequest& request) {
  if (current.is_held) return false;
  if (request.replaced_owner == current.owner) return true;
  if (request.reason.is_held && request.reason.owner == current.owner) return true;
  return current.owner.kind == DrainOwner::Kind::check && (request.is_restore || request.reason.is_held);
}

DrainDecision evaluate_drain(const Node& node, const DrainRequest& request) {
  // The flag keeps jobs off the node when it comes back. The reason stays, because ReturnToService depends on it.
  if ((request.is_restore || request.allow_if_down) && is_set_down_by_slurm(node))
    return {Decision::drain_while_down, node.reason};
  // A drain would replace the reason, which is the only record of who removed the node from service.
  const auto current = parse_drain_reason(node.reason);
  if (node.state.is_out_of_service() && (!current || node.state.has_any_flag(NodeState::fail)))
    return {Decision::removed_by_other};
  if (node.state.has_any_flag(NodeState::drain) && !may_replace_drain(*current, request))
    return {Decision::already_drained};
  return {Decision::drain, format_drain_reason(request.reason)};
}

Decision evaluate_undrain(const Node& node, const UndrainRequest& request) {
  if (!node.state.has_any_flag(NodeState::drain)) return Decision::not_drained;
  const auto current = parse_drain_reason(node.reason);
  if (!current || current->owner != request.owner) return Decision::drained_by_other;
  if (request.expected_reason && *request.expected_reason != node.reason) return Decision::reason_changed;
  if (current->is_held) return Decision::held;
  // `scontrol reboot ASAP` relies on the drain flag, and keeps an existing reason.
  if (node.state.has_any_flag(NodeState::reboot_requested | NodeState::reboot_issued)) return Decision::reboot_pending;
  if (node.state.has_any_flag(NodeState::invalid_reg)) return Decision::invalid_registration;
  return Decision::undrain;
}

}  // namespace

DrainDecision evaluate_request(const Node& node, const NodeStateRequest& request) {
  if (const auto* drain = std::get_if<DrainRequest>(&request)) return evaluate_drain(node, *drain);
  return {evaluate_undrain(node, std::get<UndrainRequest>(request))};
}

std::string format_decision(const Node& node, const DrainDecision& decision) {
  const auto format_unchanged = [&](std::string_view cause) {
    return fmt::format("{} is left as it is ({}, '{}'): {}", node.name, node.state.to_string(),
                       sanitize_text(node.reason, 120), cause);
  };
  switch (decision.kind) {
    case Decision::drain:
      return fmt::format("drained {}: {}", node.name, decision.reason);
    case Decision::drain_while_down:
      return fmt::format(
          "{} went down under test, and is drained with Slurm's reason ('{}'); only an administrator can undrain it",
          node.name, node.reason);
    case Decision::undrain:
      return fmt::format("undrained {}, which was drained for '{}'", node.name, sanitize_text(node.reason, 300));
    case Decision::removed_by_other:
      return format_unchanged("someone else took it out of service");
    case Decision::already_drained:
      return format_unchanged("it is drained already");
    case Decision::not_drained:
      return format_unchanged("it is not drained");
    case Decision::drained_by_other:
      return format_unchanged("the drain is someone else's");
    case Decision::reason_changed:
      return format_unchanged("its drain reason has changed");
    case Decision::held:
      return format_unchanged("it is held for a person");
    case Decision::reboot_pending:
      return format_unchanged("it is to be rebooted");
    case Decision::invalid_registration:
      return format_unchanged("Slurm has rejected its registration");
  }
  std::unreachable();
}

const DrainOwner& get_owner(const NodeStateRequest& request) {
  const auto* drain = std::get_if<DrainRequest>(&request);
  return drain != nullptr ? drain->reason.owner : std::get<UndrainRequest>(request).owner;
}

std::optional<DrainOwner> get_returnable_owner(const Node& node) {
  const auto drain = get_own_drain(node);
  if (!drain || drain->owner.kind != DrainOwner::Kind::test) return std::nullopt;
  if (evaluate_undrain(node, {drain->owner}) != Decision::undrain) return std::nullopt;
  return drain->owner;
}

NodeDrainRequest make_restore_request(const ReturnCandidate& candidate) {
  const DrainReason fallback{.owner = {DrainOwner::Kind::test, "unknown"}, .message = candidate.reason};
  return {candidate.node, {.reason = parse_drain_reason(candidate.reason).value_or(fallback), .is_restore = true}};
}

}  // namespace slurm_rt
