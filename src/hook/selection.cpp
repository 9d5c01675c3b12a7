#include "slurm_rt/hook/selection.h"

#include <algorithm>

namespace slurm_rt::health {
namespace {

// Prefers the attributes that periodic runs query each hour, since they cover dynamic nodes and changes made with
// scontrol. Uses slurm.conf before the first such run, and at sites without periodic runs.
std::optional<NodeAttributes> find_node_attributes(const HealthConfig& config, const CheckContext& context,
                                                   const HookState& state) {
  constexpr std::chrono::hours kMaxAttributeAge(2);
  const bool has_stored_attributes = state.attributes_time && (state.has_partitions || !config.selects_by_partition());
  if (has_stored_attributes && get_wall_time() - *state.attributes_time < kMaxAttributeAge) return state.attributes;
  const auto variable = context.environment.find("SLURM_CONF");
  const Strings paths = variable != context.environment.end()
                            ? Strings{variable->second}
                            : Strings{"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"};
  for (const auto& path : paths) {
    if (auto attributes = read_attributes_from_slurm_conf(path, context.node)) return attributes;
  }
  return has_stored_attributes ? std::optional(state.attributes) : std::nullopt;
}

}  // namespace

CheckSelection select_checks(const HealthConfig& config, const CheckContext& context, const HookState& state,
                             std::optional<HookPhase> phase) {
  CheckSelection selection;
  for (const auto& check : config.checks) {
    const bool owns_drain = phase == HookPhase::periodic && check.name == state.history.drained_by;
    const bool is_in_phase = !phase || check.phases.contains(*phase) || owns_drain;
    if (is_in_phase && check.selector.matches_name(context.node, context.host)) selection.checks.push_back(&check);
  }
  const auto needs_attributes = [](const Check* check) { return check->selector.needs_attributes(); };
  if (std::ranges::none_of(selection.checks, needs_attributes)) return selection;

  const auto attributes = find_node_attributes(config, context, state);
  std::erase_if(selection.checks, [&](const Check* check) {
    if (!needs_attributes(check)) return false;
    if (attributes) return !check->selector.matches_attributes(*attributes);
    selection.unknown_results.push_back(
        {.name = check->name,
         .status = CheckStatus::unknown,
         .message = fmt::format("not run: the features and partitions of {} are not known; set slurm_conf in [health]",
                                context.node)});
    return true;
  });
  return selection;
}

}  // namespace slurm_rt::health
