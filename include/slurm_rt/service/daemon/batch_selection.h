#pragma once

// Pure functions that select the idle nodes of the next sweep.

#include "slurm_rt/service/daemon/cluster_state.h"

namespace slurm_rt::service {

// An idle node. Candidates sort in the order in which they are to be tested.
struct SweepCandidate {
  enum class Priority : std::uint8_t { urgent, due, not_due };

  Priority priority = Priority::not_due;
  OptionalTime tested_at;
  NodeId id = 0;
  std::uint32_t type_index = 0;
  bool last_attempt_failed = false;  // it was not a pass
  // The node has failed, rebooted or returned to service, and enough other nodes of its type have not.
  bool needs_verification = false;

  auto operator<=>(const SweepCandidate&) const = default;
};

// `changed_at` is when the node last booted or returned to service.
SweepCandidate::Priority get_sweep_priority(const NodeTestHistory& history, const OptionalTime& changed_at,
                                            Seconds interval, WallTime now);

// Returns at most `max_size` nodes: those that are urgent or due, in order, and enough others to have `min_size` nodes
// of each type in the batch. If `min_size` allows a peer comparison, at most a third of a type's nodes need
// verification, unless too few others are idle.
NodeIds select_batch(std::vector<SweepCandidate> candidates, std::size_t max_size, std::size_t min_size);

}  // namespace slurm_rt::service
