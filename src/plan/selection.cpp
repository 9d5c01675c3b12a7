#include "slurm_rt/plan/selection.h"

#include <algorithm>
#include <map>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/constraint.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

using Base = NodeState::Base;

constexpr std::uint32_t kPowerOffFlags = NodeState::powered_down | NodeState::powering_down;
constexpr std::uint32_t kReservationFlags = NodeState::reserved | NodeState::maintenance;

// Returns the GRES that each node of the job must have.
std::vector<Gres> get_required_gres(const JobOptions& options) {
  std::vector<Gres> required = Gres::parse_list(options.get_text("gres"));
  for (const std::string_view name : {"gpus-per-node", "gpus-per-task", "gpus"}) {
    for (const std::string& item : split(options.get_text(name), ",")) {
      Gres gpus = Gres::parse_list(item == "all" ? "gpu" : "gpu:" + item).at(0);
      if (name == "gpus" && options.get_number("nodes").value_or(1) > 1)
        gpus.count = std::min<std::uint64_t>(gpus.count, 1);
      required.push_back(gpus);
    }
  }
  return required;
}

// Returns the partitions to use, in order of preference. With no partition named, a nodelist or a reservation can use
// any partition.
std::vector<const Partition*> select_partitions(const ClusterSnapshot& cluster, const JobOptions& options) {
  const Reservation* reservation = cluster.find_reservation(options.get_text("reservation"));
  Strings requested_names = split(options.get_text("partition"), ",");
  if (requested_names.empty() && reservation != nullptr && !reservation->partition.empty())
    requested_names.push_back(reservation->partition);
  std::vector<const Partition*> partitions;
  for (const std::string& name : requested_names) {
    if (const Partition* partition = cluster.find_partition(name)) partitions.push_back(partition);
  }
  if (!requested_names.empty()) return partitions;

  Strings all_names;
  for (const Partition& partition : cluster.partitions) {
    all_names.push_back(partition.name);
    if (partition.is_default) {
      partitions.insert(partitions.begin(), &partition);
    } else if (reservation != nullptr || !options.nodelists.empty()) {
      partitions.push_back(&partition);
    }
  }
  if (partitions.empty())
    throw UsageError("the cluster {} has no default partition; name one with -p: {}", cluster.name,
                     join(all_names, ", "));
  return partitions;
}

// A node in two reservations runs the jobs of the one with the higher precedence, or of both if that is equal.
int get_precedence(const Reservation& reservation) {
  if (reservation.maintenance) return 2;
  return reservation.overlap ? 1 : 0;
}

// The effect of reservations on each node. It comes from the reservation list, because Slurm updates a node's flags
// several seconds late.
struct ReservedNodes {
  std::vector<std::uint32_t> flags;  // by NodeId
  std::map<NodeId, std::string> unavailable_reasons;

  // `requested` is the reservation that the job names; it may be null.
  ReservedNodes(const ClusterSnapshot& cluster, const Reservation* requested) : flags(cluster.nodes.size()) {
    for (const Reservation& reservation : cluster.reservations) {
      const bool is_active = reservation.start <= cluster.controller_time && cluster.controller_time < reservation.end;
      if (&reservation != requested && !(is_active && reservation.whole_nodes)) continue;
      for (const NodeId id : cluster.resolve_hostlist(reservation.nodes)) {
        if (!is_active) {
          unavailable_reasons[id] = fmt::format("the reservation {} is not active now", reservation.name);
          continue;
        }
        flags[id] |= NodeState::reserved | (reservation.maintenance ? NodeState::maintenance : 0U);
        if (requested == nullptr || get_precedence(reservation) > get_precedence(*requested))
          unavailable_reasons[id] = "reserved in " + reservation.name;
      }
    }
  }
};

// Returns why `node` cannot run a job in `partition`: first its state, then a reservation, then the partition's state.
std::optional<std::string> find_unavailable_reason(const Node& node, const Partition& partition,
                                                   const std::string* reservation_reason, bool names_reservation,
                                                   bool wake) {
  if (auto reason = get_unavailable_reason(node, names_reservation || reservation_reason != nullptr, wake))
    return reason;
  if (reservation_reason != nullptr) return *reservation_reason;
  if (partition.closed_state.empty()) return std::nullopt;
  return fmt::format("the partition {} is {}", partition.name, partition.closed_state);
}

void exclude_nonmembers(NodeSelection& selection, const NodeIds& sorted_members, const Exclusion& exclusion) {
  auto member = sorted_members.begin();
  for (NodeId id = 0; id < selection.exclusion_codes.size(); ++id) {
    if (member != sorted_members.end() && *member == id) {
      ++member;
    } else if (!selection.is_excluded(id)) {
      selection.exclude(id, exclusion);
    }
  }
}

// Returns the partition to use for each node, preferring one that is up. Excludes the nodes that have none.
std::vector<const Partition*> assign_partitions(const ClusterSnapshot& cluster, const JobOptions& options,
                                                NodeSelection& selection) {
  std::vector<const Partition*> partition_by_node(cluster.nodes.size());
  Strings names;
  for (const Partition* partition : select_partitions(cluster, options)) {
    names.push_back(partition->name);
    for (const NodeId id : cluster.resolve_hostlist(partition->nodes)) {
      const Partition*& assigned = partition_by_node[id];
      if (assigned == nullptr || !assigned->closed_state.empty()) assigned = partition;
    }
  }
  const Exclusion exclusion =
      make_exclusion(ExclusionCode::other_partition, names.empty() ? options.get_text("partition") : join(names, ","));
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    if (partition_by_node[id] == nullptr) selection.exclude(id, exclusion);
  }
  return partition_by_node;
}

}  // namespace

void NodeSelection::exclude(NodeId id, Exclusion exclusion) {
  if (is_excluded(id)) return;
  exclusion_codes[id] = exclusion.code;
  exclusion_reasons[id] = std::move(exclusion.reason);
}

Strings get_missing_resources_by_type(const ClusterSnapshot& cluster, const JobOptions& options) {
  Strings messages(cluster.node_types.size());
  for (const std::string& text : options.constraints) {
    const Constraint constraint(text);
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (!constraint.matches(cluster.node_types[i].features)) messages[i] = "does not meet the constraint " + text;
    }
  }
  for (const Gres& gres : get_required_gres(options)) {
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (cluster.node_types[i].get_gres_count(gres.name, gres.type) < gres.count)
        messages[i] = "does not have " + gres.to_string();
    }
  }
  return messages;
}

std::optional<std::string> get_unavailable_reason(const Node& node, bool in_named_reservation, bool wake) {
  constexpr std::uint32_t kOutOfServiceFlags =
      NodeState::drain | NodeState::fail | NodeState::invalid_reg | NodeState::reboot_issued;
  const NodeState state = node.state;
  const bool is_up = state.base == Base::idle || state.base == Base::allocated || state.base == Base::mixed;
  // A node that is powered off or booting is not expected to respond.
  const bool is_unresponsive =
      state.has_any_flag(NodeState::not_responding) && !state.has_any_flag(kPowerOffFlags | NodeState::powering_up);
  if (!is_up || is_unresponsive || state.has_any_flag(kOutOfServiceFlags)) {
    const bool has_reason =
        !node.reason.empty() && (state.base == Base::down || state.has_any_flag(kOutOfServiceFlags));
    return has_reason ? fmt::format("{}: {}", state.to_string(), sanitize_text(node.reason)) : state.to_string();
  }
  if (state.has_any_flag(kPowerOffFlags) && !wake) return "powered down; --wake starts it";
  if (state.has_any_flag(kReservationFlags) && !in_named_reservation) return "reserved";
  return std::nullopt;
}

bool is_idle(NodeState state) {
  return state.base == Base::idle &&
         !state.has_any_flag(NodeState::completing | NodeState::planned | NodeState::blocked |
                             NodeState::reboot_requested | NodeState::powering_up);
}

bool is_awake_and_idle(NodeState state) {
  return is_idle(state) && !state.has_any_flag(kPowerOffFlags | NodeState::not_responding);
}

NodeSelection select_nodes(const ClusterSnapshot& cluster, const JobOptions& options, const StateFilter& states,
                           bool wake) {
  NodeSelection selection;
  selection.resize(cluster.nodes.size());
  const std::vector<const Partition*> partition_by_node = assign_partitions(cluster, options, selection);
  const Reservation* reservation = cluster.find_reservation(options.get_text("reservation"));
  if (options.has_option("reservation") && (reservation == nullptr || !reservation->nodes.empty())) {
    exclude_nonmembers(selection, cluster.resolve_hostlist(reservation != nullptr ? reservation->nodes : ""),
                       make_exclusion(ExclusionCode::not_in_reservation, options.get_text("reservation")));
  }
  for (const std::string& hostlist : options.nodelists)
    exclude_nonmembers(selection, cluster.resolve_hostlist(hostlist), make_exclusion(ExclusionCode::not_in_nodelist));
  for (const std::string& hostlist : options.excludes) {
    for (const NodeId id : cluster.resolve_hostlist(hostlist))
      selection.exclude(id, make_exclusion(ExclusionCode::in_exclude_list));
  }

  const Strings missing_resources = get_missing_resources_by_type(cluster, options);
  const ReservedNodes reserved(cluster, reservation);
  const std::uint32_t ignored_flags = (reservation != nullptr ? kReservationFlags : 0U) | (wake ? kPowerOffFlags : 0U);
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    const Node& node = cluster.nodes[id];
    if (selection.is_excluded(id)) continue;
    if (!missing_resources[node.type_index].empty()) {
      selection.exclude(id, make_exclusion(ExclusionCode::missing_resources, missing_resources[node.type_index]));
      continue;
    }
    const NodeState state{.base = node.state.base, .flags = node.state.flags | reserved.flags[id]};
    const auto entry = reserved.unavailable_reasons.find(id);
    const std::string* reservation_reason = entry != reserved.unavailable_reasons.end() ? &entry->second : nullptr;
    auto reason =
        find_unavailable_reason(node, *partition_by_node[id], reservation_reason, reservation != nullptr, wake);
    Readiness readiness = Readiness::never;
    if (!reason) readiness = is_idle(state) ? Readiness::now : Readiness::later;
    if (states.matches(state, readiness, ignored_flags)) {
      selection.nodes.push_back({.id = id,
                                 .partition = partition_by_node[id],
                                 .readiness = readiness,
                                 .unavailable_reason = std::move(reason).value_or("")});
    } else {
      selection.exclude(
          id, make_exclusion(ExclusionCode::state_mismatch, states.get_text(), reason ? *reason : state.to_string()));
    }
  }
  return selection;
}

void merge_selection(NodeSelection& selection, const NodeSelection& other) {
  if (selection.exclusion_codes.empty()) {
    selection = other;
    return;
  }
  for (const SelectedNode& node : other.nodes) {
    if (selection.is_excluded(node.id)) selection.nodes.push_back(node);
  }
  std::ranges::sort(selection.nodes, {}, &SelectedNode::id);
  for (NodeId id = 0; id < other.exclusion_codes.size(); ++id) {
    const bool is_more_specific = selection.exclusion_codes[id] == ExclusionCode::other_partition &&
                                  other.exclusion_codes[id] != ExclusionCode::other_partition;
    if (other.is_excluded(id) && !is_more_specific) continue;
    selection.exclusion_codes[id] = other.exclusion_codes[id];
    selection.exclusion_reasons[id] = other.exclusion_reasons[id];
  }
}

}  // namespace slurm_rt
