#include "node_state_cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "slurm_rt/plan/selection.h"

namespace slurm_rt {

void NodeStateCache::update_nodes(const NodeList& list) {
  update_time_ = clock_.get_steady_time();
  // `controller_time` is truncated to a second, so its mean error is 0.5 s.
  controller_clock_offset_ =
      from_unix_seconds(static_cast<double>(list.controller_time) + 0.5) - clock_.get_wall_time();
  for (NodeId id = 0; id < entries_.size(); ++id) {
    Entry& entry = entries_[id];
    const std::string& name = plan_.nodes[id].name;
    const Node* node = id < list.nodes.size() && list.nodes[id].name == name ? &list.nodes[id] : list.find_node(name);
    entry.is_listed = node != nullptr;
    entry.is_released = false;
    if (node == nullptr) continue;
    entry.node = *node;
    const NodeState state = node->state;
    const bool is_power_saving =
        state.has_any_flag(NodeState::powered_down | NodeState::powering_up | NodeState::powering_down);
    if (is_power_saving || (!state.has_any_flag(NodeState::not_responding) && state.base != NodeState::Base::unknown)) {
      entry.unresponsive_since.reset();
    } else if (!entry.unresponsive_since) {
      entry.unresponsive_since = update_time_;
    }
  }
}

// Slurm briefly reports a healthy node as unresponsive after a controller restart or an undrain.
bool NodeStateCache::is_in_grace_period(NodeId id) const {
  constexpr auto kGracePeriod = std::chrono::seconds(20);
  const auto& since = entries_[id].unresponsive_since;
  return since && update_time_ - *since < kGracePeriod;
}

std::optional<std::string> NodeStateCache::find_node_unavailable_reason(const JobShape& shape, NodeId id) const {
  if (!entries_[id].is_listed) return "Slurm no longer lists the node";
  const bool has_reservation = shape.options.has_option("reservation");
  if (is_in_grace_period(id)) {
    Node responsive_node = entries_[id].node;
    responsive_node.state.flags &= ~NodeState::not_responding;
    if (responsive_node.state.base == NodeState::Base::unknown) responsive_node.state.base = NodeState::Base::idle;
    if (!get_unavailable_reason(responsive_node, has_reservation, can_wake_)) return std::nullopt;
  }
  return get_unavailable_reason(entries_[id].node, has_reservation, can_wake_);
}

std::optional<std::string> NodeStateCache::find_unavailable_reason(const JobShape& shape, const NodeIds& nodes) const {
  for (const NodeId id : nodes) {
    if (const auto reason = find_node_unavailable_reason(shape, id))
      return nodes.size() == 1 ? *reason : fmt::format("{} is {}", plan_.nodes[id].name, *reason);
  }
  if (!nodes.empty()) return std::nullopt;
  unsigned available_count = 0;
  std::string example;
  for (const NodeId id : shape.candidates) {
    const auto reason = find_node_unavailable_reason(shape, id);
    if (!reason && ++available_count == shape.geometry.nodes) return std::nullopt;
    if (reason && example.empty()) example = fmt::format(" ({} is {})", plan_.nodes[id].name, *reason);
  }
  return fmt::format("needs {}, and {} can run it{}", format_count(shape.geometry.nodes, "node"), available_count,
                     example);
}

bool NodeStateCache::is_any_busy(const NodeIds& nodes) const {
  return std::ranges::any_of(nodes,
                             [&](NodeId id) { return !entries_[id].is_released && !is_idle(entries_[id].node.state); });
}

bool NodeStateCache::is_any_allocated(const NodeIds& nodes) const {
  return std::ranges::any_of(nodes, [&](NodeId id) {
    const NodeState::Base base = entries_[id].node.state.base;
    return base == NodeState::Base::allocated || base == NodeState::Base::mixed;
  });
}

bool NodeStateCache::can_join_wide_job(NodeId id) const {
  return entries_[id].is_released || is_awake_and_idle(entries_[id].node.state);
}

void NodeStateCache::mark_released(const NodeIds& nodes) {
  for (const NodeId id : nodes) entries_[id].is_released = true;
}

bool NodeStateCache::is_dead(NodeId id) const {
  const Entry& entry = entries_[id];
  return entry.node.state.base == NodeState::Base::down || (entry.unresponsive_since && !is_in_grace_period(id));
}

std::string NodeStateCache::format_state(NodeId id) const {
  return get_unavailable_reason(entries_[id].node, true, true).value_or("");
}

}  // namespace slurm_rt
