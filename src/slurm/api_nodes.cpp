// Loads nodes, partitions and reservations, and drains and undrains nodes.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include "api.h"
#include "reply.h"
#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::api {
namespace {

constexpr std::uint16_t kShowAllNodes = SHOW_ALL | SHOW_FUTURE | SHOW_MIXED | SHOW_LOCAL;

NodeState convert_node_state(std::uint32_t state) {
  using Base = NodeState::Base;
  static const std::map<std::uint32_t, Base> bases = {
      {NODE_STATE_DOWN, Base::down},   {NODE_STATE_IDLE, Base::idle},   {NODE_STATE_ALLOCATED, Base::allocated},
      {NODE_STATE_ERROR, Base::error}, {NODE_STATE_MIXED, Base::mixed}, {NODE_STATE_FUTURE, Base::future}};
  constexpr auto kFlags = std::to_array<std::pair<std::uint32_t, NodeState::Flag>>({
      {NODE_STATE_DRAIN, NodeState::drain},
      {NODE_STATE_FAIL, NodeState::fail},
      {NODE_STATE_NO_RESPOND, NodeState::not_responding},
      {NODE_STATE_INVALID_REG, NodeState::invalid_reg},
      {NODE_STATE_MAINT, NodeState::maintenance},
      {NODE_STATE_RES, NodeState::reserved},
      {NODE_STATE_COMPLETING, NodeState::completing},
      {NODE_STATE_PLANNED, NodeState::planned},
      {release::kNodeBlocked, NodeState::blocked},
      {NODE_STATE_CLOUD, NodeState::cloud},
      {NODE_STATE_DYNAMIC_NORM, NodeState::dynamic_norm},
      {NODE_STATE_DYNAMIC_FUTURE, NodeState::dynamic_future},
      {NODE_STATE_POWERED_DOWN, NodeState::powered_down},
      {NODE_STATE_POWERING_UP, NodeState::powering_up},
      {NODE_STATE_POWERING_DOWN, NodeState::powering_down},
      {NODE_STATE_POWER_DOWN, NodeState::power_down},
      {NODE_STATE_REBOOT_REQUESTED, NodeState::reboot_requested},
      {NODE_STATE_REBOOT_ISSUED, NodeState::reboot_issued},
  });
  const auto base = bases.find(state & NODE_STATE_BASE);
  NodeState result{base == bases.end() ? Base::unknown : base->second};
  for (const auto& [slurm_flag, flag] : kFlags) {
    if ((state & slurm_flag) != 0) result.flags |= flag;
  }
  return result;
}

// Removes the socket affinity, as in "gpu:4(S:0,1)", which does not affect the count.
std::string remove_gres_sockets(const char* gres) {
  std::string result;
  bool is_in_parentheses = false;
  for (const char c : copy_string(gres)) {
    if (!is_in_parentheses && c != '(') result += c;
    is_in_parentheses = c == '(' || (is_in_parentheses && c != ')');
  }
  return result;
}

NodeType convert_node_type(const node_info_t& node) {
  NodeType type{.cpus = node.cpus_efctv != 0 ? node.cpus_efctv : node.cpus,
                .sockets = node.sockets,
                .cores = static_cast<unsigned>(node.sockets) * node.cores,
                .memory_mib = node.real_memory,
                .gres = remove_gres_sockets(node.gres),
                .features = split(copy_string(node.features_act), ","),
                .arch = copy_string(node.arch)};
  std::ranges::sort(type.features);
  return type;
}

NodeList convert_nodes(const node_info_msg_t& reply) {
  const auto make_view = [](const char* text) { return std::string_view(text != nullptr ? text : ""); };
  const auto get_hardware_key = [&](const node_info_t& node) {
    return std::tuple(node.cpus, node.cpus_efctv, node.sockets, node.cores, node.real_memory, make_view(node.gres),
                      make_view(node.features_act), make_view(node.features), make_view(node.arch));
  };
  NodeList list{.controller_time = reply.last_update};
  std::map<decltype(get_hardware_key(node_info_t{})), std::uint32_t> type_index_by_hardware;
  std::map<std::string, std::uint32_t> type_index_by_text;  // Slurm keeps features in any order
  std::set<std::string> features;
  list.nodes.reserve(reply.record_count);
  for (const auto& node : std::span(reply.node_array, reply.record_count)) {
    if (node.name == nullptr) continue;  // hidden or deleted
    const auto [entry, is_new] = type_index_by_hardware.try_emplace(get_hardware_key(node));
    if (is_new) {
      NodeType type = convert_node_type(node);
      const auto text = fmt::format("{} {} {} {} {} {} {}", type.cpus, type.sockets, type.cores, type.memory_mib,
                                    type.gres, join(type.features, ","), type.arch);
      entry->second = type_index_by_text.try_emplace(text, list.node_types.size()).first->second;
      for (auto& feature : split(make_view(node.features), ",")) features.insert(std::move(feature));
      features.insert(type.features.begin(), type.features.end());
      if (entry->second == list.node_types.size()) list.node_types.push_back(std::move(type));
    }
    list.nodes.push_back({.name = node.name,
                          .state = convert_node_state(node.node_state),
                          .reason = copy_string(node.reason),
                          .type_index = entry->second,
                          .boot_time = node.boot_time});
  }
  const auto is_name_less = [](const Node& left, const Node& right) { return is_host_less(left.name, right.name); };
  if (!std::ranges::is_sorted(list.nodes, is_name_less)) std::ranges::sort(list.nodes, is_name_less);
  list.available_features.assign(features.begin(), features.end());
  return list;
}

void update_node(std::string node, std::uint32_t state, char* reason) {
  // Slurm would expand "ALL" or a hostlist, and change many nodes.
  if (to_lower(node) == "all" || expand_hostlist(node) != Strings{node}) throw UsageError("'{}' is not one node", node);
  update_node_msg_t update;
  slurm_init_update_node_msg(&update);
  update.node_names = node.data();
  update.node_state = state;
  update.reason = reason;
  check_privileged_result(slurm_update_node(&update),
                          fmt::format("{} {}", reason != nullptr ? "drain" : "undrain", node));
}

}  // namespace

NodeList load_nodes() {
  return convert_nodes(*load_reply("list the nodes", slurm_free_node_info_msg,
                                   [](auto** reply) { return slurm_load_node(0, reply, kShowAllNodes); }));
}

NodeList load_node(const std::string& name) {
  std::string mutable_name = name;
  return convert_nodes(*load_reply("read the node " + name, slurm_free_node_info_msg, [&](auto** reply) {
    return slurm_load_node_single(reply, mutable_name.data(), kShowAllNodes);
  }));
}

std::vector<Partition> load_partitions() {
  const auto reply = load_reply("list the partitions", slurm_free_partition_info_msg,
                                [](auto** out) { return slurm_load_partitions(0, out, SHOW_ALL | SHOW_LOCAL); });
  static const std::map<unsigned, std::string> state_names = {
      {PARTITION_UP, ""}, {PARTITION_DOWN, "DOWN"}, {PARTITION_DRAIN, "DRAIN"}, {PARTITION_INACTIVE, "INACTIVE"}};
  std::vector<Partition> partitions;
  for (const auto& partition : std::span(reply->partition_array, reply->record_count)) {
    partitions.push_back({.name = copy_string(partition.name),
                          .nodes = copy_string(partition.nodes),
                          .closed_state = state_names.at(partition.state_up & PARTITION_UP),
                          .is_default = (partition.flags & PART_FLAG_DEFAULT) != 0,
                          .max_minutes = partition.max_time >= NO_VAL ? 0 : partition.max_time,
                          .max_nodes = partition.max_nodes >= NO_VAL ? 0 : partition.max_nodes});
  }
  return partitions;
}

std::vector<Reservation> load_reservations() {
  const auto reply = load_reply("list the reservations", slurm_free_reservation_info_msg,
                                [](auto** out) { return slurm_load_reservations(0, out); });
  std::vector<Reservation> reservations;
  for (const auto& item : std::span(reply->reservation_array, reply->record_count)) {
    reservations.push_back({.name = copy_string(item.name),
                            .nodes = copy_string(item.node_list),
                            .partition = copy_string(item.partition),
                            .start = item.start_time,
                            .end = item.end_time,
                            .maintenance = (item.flags & RESERVE_FLAG_MAINT) != 0,
                            .overlap = (item.flags & RESERVE_FLAG_OVERLAP) != 0,
                            .whole_nodes = item.core_spec_cnt == 0});
  }
  return reservations;
}

void drain_node(const std::string& node, const std::string& reason) {
  std::string mutable_reason = reason;
  update_node(node, NODE_STATE_DRAIN, mutable_reason.data());
}

void undrain_node(const std::string& node) {
  update_node(node, NODE_STATE_UNDRAIN, nullptr);
}

}  // namespace slurm_rt::api
