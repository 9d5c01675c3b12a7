#pragma once

// The ownership rules: whether a request may change a node, given the node's current state and reason.

#include <variant>

#include "slurm_rt/model/node_change.h"
#include "slurm_rt/policy/drain_reason.h"

namespace slurm_rt {

struct DrainRequest {
  DrainReason reason;
  // An owner whose drain is due to be cleared. Replacing its reason keeps the node out of service without a gap.
  std::optional<DrainOwner> replaced_owner;
  // The node was undrained only for a retest. The drain then also applies to the two states that could end without an
  // administrator: it replaces the drain of a health check, and it implies `allow_if_down`.
  bool is_restore = false;
  // If Slurm itself has set the node DOWN, adds the drain flag and keeps Slurm's reason.
  bool allow_if_down = false;
};

struct UndrainRequest {
  DrainOwner owner;
  std::optional<std::string> expected_reason;  // if set, the node's reason must be exactly this
};

using NodeStateRequest = std::variant<DrainRequest, UndrainRequest>;

struct NodeDrainRequest {
  std::string node;
  DrainRequest request;
};

struct DrainDecision {
  enum class Kind : std::uint8_t {
    drain,
    drain_while_down,  // keeps Slurm's reason, so only an administrator can undrain the node
    undrain,
    // The node stays unchanged:
    removed_by_other,
    already_drained,
    not_drained,
    drained_by_other,
    reason_changed,
    held,
    reboot_pending,
    invalid_registration,
  };

  Kind kind = Kind::not_drained;
  std::string reason;  // the text to write, for a drain

  [[nodiscard]] bool is_write() const { return kind <= Kind::undrain; }
};

// `node` must have been read from the controller just now.
DrainDecision evaluate_request(const Node& node, const NodeStateRequest& request);

// Returns a log line that says what `decision` does to `node`, or why it does nothing.
std::string format_decision(const Node& node, const DrainDecision& decision);

const DrainOwner& get_owner(const NodeStateRequest& request);

// Returns the test whose pass may undrain `node` now. Null if no test owns the drain, or if it cannot be cleared.
std::optional<DrainOwner> get_returnable_owner(const Node& node);

// Returns the request that restores the drain that `candidate` had before its retest.
NodeDrainRequest make_restore_request(const ReturnCandidate& candidate);

}  // namespace slurm_rt
