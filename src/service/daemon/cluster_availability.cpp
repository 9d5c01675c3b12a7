#include "slurm_rt/service/daemon/cluster_availability.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/baseline.h"
#include "slurm_rt/plan/selection.h"

namespace slurm_rt::service {
namespace {

// The lower bound of the default `max_testing`, so that a small cluster can compare peers.
constexpr std::size_t kMinDefaultBatchLimit = 8;

// Returns an empty history for a node that has none.
const NodeTestHistory& get_test_history(const TestHistoryByNode& histories, const std::string& node) {
  static constexpr NodeTestHistory kEmptyHistory;
  const auto entry = histories.find(node);
  return entry != histories.end() ? entry->second : kEmptyHistory;
}

NodeSelection select_managed_nodes(const ClusterSnapshot& cluster, const ClusterTarget& target,
                                   const ServiceSettings& settings) {
  Strings partition_names;
  for (const auto& partition : cluster.partitions) partition_names.push_back(partition.name);
  NodeSelection selection;
  for (const auto& partition : target.partitions) {
    JobOptions options = merge_job_options(partition, {}, settings.options);
    // The worker passes a node list, so it can use any partition.
    if (!options.has_option("partition") && !options.has_option("reservation") && !partition_names.empty())
      options.values["partition"] = join(partition_names, ",");
    merge_selection(selection, select_nodes(cluster, options, StateFilter("all"), false));
  }
  return selection;
}

}  // namespace

ClusterAvailability::ClusterAvailability(ClusterSnapshot snapshot, WallTime request_time, const ClusterTarget& target,
                                         const ServiceSettings& settings)
    : cluster(std::move(snapshot)), time(request_time) {
  // The drains that a retest could clear are hidden during the selection, to find whether anything else blocks a job.
  NodeIds drained_ids;
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    if (get_returnable_owner(cluster.nodes[id])) drained_ids.push_back(id);
  }
  for (const NodeId id : drained_ids) cluster.nodes[id].state.flags &= ~NodeState::drain;
  for (const SelectedNode& node : select_managed_nodes(cluster, target, settings).nodes) {
    managed_ids.push_back(node.id);
    if (node.readiness != Readiness::now || cluster.nodes[node.id].state.has_any_flag(NodeState::power_down)) continue;
    NodeIds& ids = std::ranges::binary_search(drained_ids, node.id) ? returnable_ids : idle_ids;
    ids.push_back(node.id);
  }
  for (const NodeId id : drained_ids) cluster.nodes[id].state.flags |= NodeState::drain;
  max_batch_size = settings.max_testing ? std::max(1UZ, settings.max_testing->resolve_count(managed_ids.size()))
                                        : std::max(kMinDefaultBatchLimit, managed_ids.size() / 10);
}

OptionalTime ClusterAvailability::get_boot_time(NodeId id) const {
  const std::int64_t boot_time = cluster.nodes[id].boot_time;
  if (boot_time <= 0 || boot_time > cluster.controller_time) return std::nullopt;
  return time - Seconds(cluster.controller_time - boot_time + 1);  // Slurm's times are whole seconds
}

Strings ClusterAvailability::get_node_names(const NodeIds& ids) const {
  Strings names;
  for (const NodeId id : ids) names.push_back(cluster.nodes[id].name);
  return names;
}

std::vector<SweepCandidate> ClusterAvailability::get_sweep_candidates(const ClusterServiceState& state,
                                                                      const SuiteGroup& group) const {
  const TestHistoryByNode& histories = state.test_histories.at(group.get_name());
  const Seconds interval = group.interval;
  std::vector<SweepCandidate> candidates;
  candidates.reserve(idle_ids.size());
  std::vector<std::size_t> verified_counts(cluster.node_types.size());
  for (const NodeId id : managed_ids) {
    const Node& node = cluster.nodes[id];
    const NodeTestHistory& history = get_test_history(histories, node.name);
    OptionalTime changed_at = history.attempted_at ? get_boot_time(id) : std::nullopt;
    bool is_out_of_service = false;
    if (const auto entry = state.drain_histories.find(node.name); entry != state.drain_histories.end()) {
      changed_at = std::max(changed_at, entry->second.externally_returned_at);
      is_out_of_service = entry->second.is_out_of_service;
    }
    const bool needs_verification = history.failed_at || changed_at > history.tested_at;
    if (!needs_verification && !is_out_of_service) ++verified_counts[node.type_index];
    // `idle_ids` is a subsequence of `managed_ids`.
    if (candidates.size() == idle_ids.size() || idle_ids[candidates.size()] != id) continue;
    candidates.push_back({.priority = get_sweep_priority(history, changed_at, interval, time),
                          .tested_at = history.tested_at,
                          .id = id,
                          .type_index = node.type_index,
                          .last_attempt_failed = history.unsuccessful_count > 0,
                          .needs_verification = needs_verification});
  }
  // After a reboot of nearly all nodes of a type, they can only be compared with each other.
  for (SweepCandidate& candidate : candidates) {
    if (verified_counts[candidate.type_index] < kMinPeerCount - 1) candidate.needs_verification = false;
  }
  return candidates;
}

std::vector<std::size_t> ClusterAvailability::get_max_batch_size_by_type() const {
  std::vector<std::size_t> sizes(cluster.node_types.size());
  for (const NodeId id : managed_ids) {
    std::size_t& size = sizes[cluster.nodes[id].type_index];
    if (size < max_batch_size && !get_unavailable_reason(cluster.nodes[id], true, false)) ++size;
  }
  return sizes;
}

void ClusterAvailability::fill_status(const ClusterServiceState& state, const ServiceSettings& settings,
                                      ClusterStatus& status) const {
  status.snapshot_at = time;
  status.node_count = managed_ids.size();
  status.drained_nodes.clear();
  status.suite_groups.clear();
  NodeIds in_service_ids;
  for (const NodeId id : managed_ids) {
    const Node& node = cluster.nodes[id];
    if (!state.is_out_of_service(node.name)) {
      if (!node.state.has_any_flag(NodeState::powered_down) && node.state.base != NodeState::Base::future)
        in_service_ids.push_back(id);
    } else if (const auto drain = get_own_drain(node); drain && drain->owner.kind == DrainOwner::Kind::test) {
      status.drained_nodes.push_back(
          {.node = node.name, .reason = sanitize_text(node.reason), .is_held = drain->is_held});
      if (!drain->is_held && !settings.report_only)
        status.drained_nodes.back().retest_at = get_retest_time(state.drain_histories.at(node.name), settings);
    }
  }
  for (const SuiteGroup& group : settings.suites) {
    SuiteGroupStatus group_status{.name = group.get_name(), .interval = group.interval, .oldest_tested_at = time};
    const TestHistoryByNode& histories = state.test_histories.at(group_status.name);
    Strings failing_nodes;
    for (const NodeId id : in_service_ids) {
      const NodeTestHistory& history = get_test_history(histories, cluster.nodes[id].name);
      if (history.failed_at) failing_nodes.push_back(cluster.nodes[id].name);
      if (history.is_exempt) {
        ++group_status.exempt_count;
        continue;
      }
      group_status.oldest_tested_at = std::min(group_status.oldest_tested_at, history.tested_at);
      if (history.failed_at) {
        ++group_status.failing_count;
      } else if (!history.tested_at || time - *history.tested_at > group_status.interval) {
        ++group_status.stale_count;
      } else {
        ++group_status.fresh_count;
      }
    }
    group_status.failing_hostlist = compress_hosts(std::move(failing_nodes));
    status.suite_groups.push_back(std::move(group_status));
  }
}

}  // namespace slurm_rt::service
