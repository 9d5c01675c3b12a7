// Starts every pending job that fits, in the order of job ids.
#include "common/release.h"
#include "controller/controller.h"
#include "node/srun.h"

namespace mock_slurm {
namespace {

// Returns the pending reason that does not depend on the state of any node, or WAIT_NO_REASON.
std::uint32_t get_hold_reason(const Cluster& cluster, const Job& job, WallTime now) {
  if (job.spec.is_held) return WAIT_HELD_USER;
  if (job.spec.begin_time && *job.spec.begin_time > now) return WAIT_TIME;
  const auto& partition = get_partition(cluster, job.info.partition).info;
  if ((partition.state & PARTITION_SCHED) == 0) return WAIT_PART_DOWN;
  if (job.info.time_limit_minutes > partition.max_minutes) return WAIT_PART_TIME_LIMIT;
  if (static_cast<std::uint32_t>(job.info.node_count) > partition.max_nodes) return WAIT_PART_NODE_LIMIT;
  if (job.spec.reservation.empty()) return WAIT_NO_REASON;
  const Reservation* reservation = find_reservation(cluster, job.spec.reservation);
  if (reservation == nullptr || to_wall_time(reservation->info.end_time) <= now) return WAIT_RESV_DELETED;
  return to_wall_time(reservation->info.start_time) > now ? WAIT_RESERVATION : WAIT_NO_REASON;
}

// Slurm reports ReqNodeNotAvail both for an unusable node and for a node that an earlier pending job requires.
void set_pending_reason(const Cluster& cluster, Job& job, std::set<NodeIndex>& claimed_nodes, WallTime now) {
  std::vector<NodeIndex> listed_nodes;
  bool has_unusable_node = false;
  bool has_claimed_node = false;
  for (const auto index : std::span(job.candidates).first(job.required_count)) {
    const Node& node = cluster.nodes[index];
    if (!accepts_jobs(node) || is_reserved_for_others(cluster, job, index, now)) has_unusable_node = true;
    if (!claimed_nodes.insert(index).second) has_claimed_node = true;
    if (node.get_base_state() == NODE_STATE_DOWN ||
        (release::kListsAllUnavailableNodes && (has_claimed_node || !accepts_jobs(node)))) {
      listed_nodes.push_back(index);
    }
  }
  job.info.reason = has_unusable_node || has_claimed_node ? WAIT_NODE_NOT_AVAIL : WAIT_RESOURCES;
  if (job.info.reason == WAIT_RESOURCES) return;
  job.info.state_description = listed_nodes.empty()
                                   ? "ReqNodeNotAvail, May be reserved for other job"
                                   : "ReqNodeNotAvail, UnavailableNodes:" + format_node_list(cluster, listed_nodes);
}

}  // namespace

int compute_required_cpus(const Job& job, const Node& node, int task_count) {
  const int task_cpus = job.spec.overcommit ? 1 : task_count * std::max(job.spec.cpus_per_task, 1);
  return std::max({task_cpus, job.spec.min_cpus_per_node, job.spec.exclusive ? node.info.cpus : 1});
}

std::vector<NodeAllocation> find_available_nodes(const Cluster& cluster, Job& job, std::set<NodeIndex>& claimed_nodes) {
  const WallTime now = get_wall_time();
  job.info.reason = get_hold_reason(cluster, job, now);
  if (!job.spec.is_held) job.info.state_description.clear();
  if (job.info.reason != WAIT_NO_REASON) return {};

  const std::size_t node_count = job.info.node_count;
  std::vector<NodeAllocation> allocations;
  for (std::size_t position = 0; position < job.candidates.size() && allocations.size() < node_count; ++position) {
    const auto index = job.candidates[position];
    const Node& node = cluster.nodes[index];
    const int task_count = count_tasks_on_node(job.info.task_count, node_count, allocations.size());
    const int cpus = compute_required_cpus(job, node, task_count);
    if (node.count_allocated_cpus() + cpus <= node.info.cpus && accepts_jobs(node) &&
        has_gres(node, job.gres_per_node, node.used_gres) && !is_reserved_for_others(cluster, job, index, now)) {
      allocations.push_back({.node_index = index, .task_count = task_count, .cpus = cpus});
    } else if (position < job.required_count) {
      break;
    }
  }
  if (allocations.size() < node_count) {
    set_pending_reason(cluster, job, claimed_nodes, now);
    return {};
  }
  std::ranges::sort(allocations, {}, &NodeAllocation::node_index);
  return allocations;
}

void schedule_jobs(Cluster& cluster) {
  std::set<NodeIndex> claimed_nodes;
  // Iterates over a copy, because start_job() modifies the set.
  for (const auto job_id : std::vector(cluster.pending_job_ids.begin(), cluster.pending_job_ids.end())) {
    Job& job = cluster.jobs.at(job_id);
    auto allocations = find_available_nodes(cluster, job, claimed_nodes);
    if (!allocations.empty()) start_job(cluster, job, std::move(allocations));
  }
}

}  // namespace mock_slurm
