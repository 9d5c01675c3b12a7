#include "slurm_rt/health/health_config.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::health {

bool NodeSelector::matches_name(const std::string& node, const std::string& host) const {
  if (!nodes.empty() && !hostlist_contains(nodes, node)) return false;
  if (!exclude_nodes.empty() && hostlist_contains(exclude_nodes, node)) return false;
  return !node_pattern.is_set() || node_pattern.matches_any({node, host});
}

bool NodeSelector::matches_attributes(const NodeAttributes& attributes) const {
  if (!partitions.empty() && std::ranges::find_first_of(partitions, attributes.partitions) == partitions.end()) {
    return false;
  }
  return std::ranges::all_of(features,
                             [&](const Constraint& constraint) { return constraint.matches(attributes.features); });
}

const Check* HealthConfig::find_check(std::string_view name) const {
  const auto check = std::ranges::find(checks, name, &Check::name);
  return check == checks.end() ? nullptr : &*check;
}

bool HealthConfig::selects_by_partition() const {
  return std::ranges::any_of(checks, [](const Check& check) { return !check.selector.partitions.empty(); });
}

HookPhase parse_hook_phase(std::string_view text) {
  const auto* name = std::ranges::find(kHookPhaseNames, to_lower(trim(text)));
  if (name == kHookPhaseNames.end()) {
    throw UsageError("unknown context '{}'; {}", text,
                     format_suggestion(text, {kHookPhaseNames.begin(), kHookPhaseNames.end()}));
  }
  return static_cast<HookPhase>(name - kHookPhaseNames.begin());
}

bool is_safe_name(std::string_view name) {
  constexpr std::size_t kMaxLength = 100;
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= kMaxLength && name[0] != '.' && name[0] != '-' &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace slurm_rt::health
