// The state transitions of a node, and the queries for nodes and partitions.
#include <numeric>

#include "common/release.h"
#include "controller/controller.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/hostlist.h"

namespace mock_slurm {
namespace {

constexpr Seconds kPingDelay{0.05};
constexpr std::string_view kNotRespondingReason = "Not responding";

void set_reason(Node& node, const std::string& reason, uid_t reason_uid) {
  node.info.reason = reason;
  node.info.reason_uid = reason_uid;
  node.info.reason_time = reason.empty() ? 0 : time(nullptr);
}

bool is_out_of_service(const Node& node) {
  return node.get_base_state() == NODE_STATE_DOWN || (node.info.state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0;
}

bool is_partition_hidden(const Partition& partition, Caller caller, std::uint16_t show_flags) {
  return (partition.info.flags & PART_FLAG_HIDDEN) != 0 && (show_flags & SHOW_ALL) == 0 && !caller.is_admin;
}

// A node is hidden if its state is FUTURE, or if it is in a partition and all of its partitions are hidden.
bool is_node_hidden(const Cluster& cluster, Caller caller, NodeIndex index, std::uint16_t show_flags) {
  if (cluster.nodes[index].get_base_state() == NODE_STATE_FUTURE && (show_flags & SHOW_FUTURE) == 0) return true;
  bool is_in_hidden_partition = false;
  for (const auto& partition : cluster.partitions) {
    if (!partition.nodes.contains(index)) continue;
    if (!is_partition_hidden(partition, caller, show_flags)) return false;
    is_in_hidden_partition = true;
  }
  return is_in_hidden_partition;
}

NodeInfo make_node_info(const Cluster& cluster, NodeIndex index, std::uint16_t show_flags, WallTime now) {
  const Node& node = cluster.nodes[index];
  NodeInfo info = node.info;
  info.state |= get_reservation_state_flags(cluster, index, now);
  if (const int allocated_cpus = node.count_allocated_cpus();
      allocated_cpus > 0 && node.get_base_state() == NODE_STATE_IDLE) {
    const bool is_mixed = allocated_cpus < info.cpus && (show_flags & SHOW_MIXED) != 0;
    info.state = (info.state & NODE_STATE_FLAGS) | (is_mixed ? NODE_STATE_MIXED : NODE_STATE_ALLOCATED);
  }
  return info;
}

void update_node_state(Cluster& cluster, Caller caller, NodeIndex index, const NodeUpdate& update) {
  Node& node = cluster.nodes[index];
  const bool returns_to_service = update.state == NODE_STATE_UNDRAIN || update.state == NODE_RESUME;
  if (returns_to_service && (node.info.state & NODE_STATE_INVALID_REG) != 0) {
    throw SlurmError{release::kInvalidTransitionError};
  }
  if (update.state == NODE_STATE_DRAIN) {
    drain_node(node, update.reason.value_or(node.info.reason), caller.uid);
  } else if (update.state == NODE_STATE_DOWN) {
    set_node_down(cluster, index, update.reason.value_or(node.info.reason));
  } else if (update.state == NODE_STATE_UNDRAIN) {
    undrain_node(cluster, index);
  } else if (update.state == NODE_RESUME) {
    const bool is_rebooting = (node.info.state & NODE_STATE_REBOOT_REQUESTED) != 0;
    if (!is_out_of_service(node) && !is_rebooting && node.get_base_state() != NODE_STATE_FUTURE) {
      throw SlurmError{release::kInvalidTransitionError};
    }
    node.info.state &= ~(NODE_STATE_FAIL | NODE_STATE_REBOOT_REQUESTED);
    node.set_base_state(NODE_STATE_IDLE);
    undrain_node(cluster, index);
  } else if (update.state != NO_VAL) {
    throw SlurmError{ESLURM_INVALID_NODE_STATE};
  } else if (update.reason && is_out_of_service(node)) {
    set_reason(node, *update.reason, caller.uid);
  }
}

}  // namespace

std::vector<NodeIndex> find_nodes(const Cluster& cluster, const std::string& hostlist) {
  std::vector<NodeIndex> nodes;
  if (to_upper(hostlist) == "ALL") {
    nodes.resize(cluster.nodes.size());
    std::ranges::iota(nodes, 0);
  } else if (!hostlist.empty()) {
    try {
      for (const auto& name : expand_hostlist(hostlist)) nodes.push_back(cluster.node_index_by_name.at(name));
    } catch (const std::exception&) {
      throw SlurmError{ESLURM_INVALID_NODE_NAME};
    }
  }
  return nodes;
}

std::string format_node_list(const Cluster& cluster, const std::vector<NodeIndex>& nodes) {
  Strings names;
  names.reserve(nodes.size());
  for (const auto index : nodes) names.push_back(cluster.nodes[index].info.name);
  return compress_hosts_in_order(names);
}

std::string format_node_list(const Cluster& cluster, const std::vector<NodeAllocation>& allocations) {
  std::vector<NodeIndex> nodes;
  for (const auto& allocation : allocations) nodes.push_back(allocation.node_index);
  return format_node_list(cluster, nodes);
}

bool accepts_jobs(const Node& node) {
  constexpr auto kBlockingFlags = NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_NO_RESPOND | NODE_STATE_INVALID_REG |
                                  NODE_STATE_POWERING_DOWN | NODE_STATE_REBOOT_REQUESTED | NODE_STATE_REBOOT_ISSUED;
  return node.get_base_state() == NODE_STATE_IDLE && (node.info.state & kBlockingFlags) == 0;
}

void drain_node(Node& node, const std::string& reason, uid_t reason_uid) {
  node.info.state = (node.info.state & ~NODE_STATE_FAIL) | NODE_STATE_DRAIN;
  set_reason(node, reason, reason_uid);
}

void undrain_node(Cluster& cluster, NodeIndex index) {
  Node& node = cluster.nodes[index];
  node.info.state = (node.info.state & ~NODE_STATE_DRAIN) | NODE_STATE_NO_RESPOND;
  if (!is_out_of_service(node) && !release::kKeepsReasonAfterUndrain) set_reason(node, "", 0);
  cluster.schedule_event(kPingDelay, {.type = EventType::node_ping_reply, .node_index = index});
}

void set_node_down(Cluster& cluster, NodeIndex index, const std::string& reason) {
  Node& node = cluster.nodes[index];
  if (!reason.empty()) {
    set_reason(node, reason, 0);
  } else if (!is_out_of_service(node)) {
    set_reason(node, std::string(kNotRespondingReason), 0);
  }
  node.set_base_state(NODE_STATE_DOWN);
  node.foreign_cpus = 0;
  // Iterates over a copy, because handle_node_failure() modifies the set.
  for (const auto job_id : std::set(cluster.active_job_ids)) {
    if (Job& job = cluster.jobs.at(job_id); job.has_node(index)) handle_node_failure(cluster, job, index);
  }
}

void power_off_node(Cluster& cluster, NodeIndex index) {
  cluster.nodes[index].is_powered_off = true;
  cluster.schedule_event(cluster.settings.slurmd_timeout, {.type = EventType::slurmd_timeout, .node_index = index});
  for (const auto job_id : cluster.active_job_ids) {
    Job& job = cluster.jobs.at(job_id);
    if (!job.has_node(index)) continue;
    if (job.supervisor_pid > 0 && job.get_batch_host() == index) {
      job.is_batch_host_lost = true;
      kill(job.supervisor_pid, kPowerOffSignal);
    }
    kill_tasks_on_powered_off_nodes(cluster, job);
  }
}

void boot_node(Node& node) {
  node.is_powered_off = false;
  node.info.boot_time = time(nullptr);
  node.info.state &= ~NODE_STATE_NO_RESPOND;
  if (node.info.reason != kNotRespondingReason) return;
  node.set_base_state(NODE_STATE_IDLE);
  set_reason(node, "", 0);
}

std::vector<NodeInfo> load_nodes(Cluster& cluster, Caller caller, const NodeQuery& query) {
  const WallTime now = get_wall_time();
  if (query.name) {
    const auto found = cluster.node_index_by_name.find(*query.name);
    if (found == cluster.node_index_by_name.end() || is_node_hidden(cluster, caller, found->second, query.show_flags)) {
      return {};
    }
    return {make_node_info(cluster, found->second, query.show_flags, now)};
  }
  std::vector<NodeInfo> nodes;
  nodes.reserve(cluster.nodes.size());
  for (NodeIndex index = 0; index < cluster.nodes.size(); ++index) {
    const bool is_hidden = cluster.nodes[index].is_hidden || is_node_hidden(cluster, caller, index, query.show_flags);
    nodes.push_back(is_hidden ? NodeInfo() : make_node_info(cluster, index, query.show_flags, now));
  }
  return nodes;
}

std::vector<PartitionInfo> load_partitions(Cluster& cluster, Caller caller, const std::uint16_t& show_flags) {
  std::vector<PartitionInfo> partitions;
  for (const auto& partition : cluster.partitions) {
    if (!is_partition_hidden(partition, caller, show_flags)) partitions.push_back(partition.info);
  }
  return partitions;
}

EmptyMessage update_node(Cluster& cluster, Caller caller, const NodeUpdate& update) {
  caller.require_admin();
  if (update.nodes.empty()) throw SlurmError{ESLURM_INVALID_NODE_NAME};
  for (const auto index : find_nodes(cluster, update.nodes)) {
    auto& info = cluster.nodes[index].info;
    info.comment = update.comment.value_or(info.comment);
    info.extra = update.extra.value_or(info.extra);
    update_node_state(cluster, caller, index, update);
  }
  return {};
}

}  // namespace mock_slurm
