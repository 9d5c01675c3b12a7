#pragma once

// Selects the checks that apply to this node, without a request to the controller.

#include "slurm_rt/hook/state.h"

namespace slurm_rt::health {

struct CheckSelection {
  std::vector<const Check*> checks;
  // An `unknown` result for each check that selects by features or partitions, if the node's are not known.
  std::vector<CheckResult> unknown_results;
};

// Selects the checks of `phase`, or of all phases if it is null. The periodic phase also gets the check that drained
// the node.
CheckSelection select_checks(const HealthConfig& config, const CheckContext& context, const HookState& state,
                             std::optional<HookPhase> phase);

// Returns null if the slurm.conf at `path` cannot be read or does not define `node`.
std::optional<NodeAttributes> read_attributes_from_slurm_conf(const fs::path& path, const std::string& node);

}  // namespace slurm_rt::health
