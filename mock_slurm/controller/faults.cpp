// Triggers injected faults, and applies scheduled events and control commands.
#include <random>

#include "controller/controller.h"

namespace mock_slurm {
namespace {

void apply_job_event(Cluster& cluster, Job& job, const Event& event) {
  const bool is_running = job.info.state == JOB_RUNNING;
  if (event.type == EventType::job_purge) {
    cluster.jobs.erase(event.job_id);
  } else if (event.type == EventType::purged) {
    job.purge_immediately = true;
  } else if (event.type == EventType::deadline && (is_running || job.info.state == JOB_PENDING)) {
    end_job(cluster, job, JOB_DEADLINE, FAIL_DEADLINE);
  } else if (!is_running) {
    return;
  } else if (event.type == EventType::prolog_fails) {
    drain_node(cluster.nodes[event.node_index], "Prolog error");
    if (job.spec.requeue) {
      job.spec.is_held = true;
      job.info.state_description = "launch failed requeued held";
      requeue_job(cluster, job, Seconds(0));
    } else {
      end_job(cluster, job, JOB_CANCELLED);
    }
  } else if (event.type == EventType::preempted) {
    job.info.preempt_time = time(nullptr);
    if (event.duration == kInfiniteDuration) {
      end_job(cluster, job, JOB_PREEMPTED);
    } else {
      requeue_job(cluster, job, event.duration);
    }
  } else if (event.type == EventType::requeued) {
    requeue_job(cluster, job, event.duration);
  } else if (event.type == EventType::out_of_memory) {
    end_job(cluster, job, JOB_OOM, FAIL_OOM);
  } else if (event.type == EventType::time_out) {
    end_job(cluster, job, JOB_TIMEOUT, FAIL_TIMEOUT);
  } else if (event.type == EventType::cancelled) {
    end_job(cluster, job, JOB_CANCELLED);
  }
}

void apply_event(Cluster& cluster, const Event& event) {
  if (event.type == EventType::scheduler_wakeup) return;  // the server runs the scheduler after every event
  const NodeIndex index = event.node_index;
  Node& node = cluster.nodes.at(index);
  switch (event.type) {
    case EventType::controller_down:
      cluster.down_until = get_wall_time() + event.duration;
      break;
    case EventType::controller_stalls:
      cluster.stalled_until = get_wall_time() + event.duration;
      break;
    case EventType::node_drained:
      drain_node(node, "drained by an administrator");
      cluster.schedule_event(event.duration, {.type = EventType::node_undrain, .node_index = index});
      break;
    case EventType::node_undrain:
      undrain_node(cluster, index);
      break;
    case EventType::node_dies:
    case EventType::node_dead_at_launch:
      power_off_node(cluster, index);
      cluster.schedule_event(event.duration, {.type = EventType::node_boot, .node_index = index});
      break;
    case EventType::slurmd_timeout:
      if (!node.is_powered_off) break;
      node.info.state |= NODE_STATE_NO_RESPOND;
      set_node_down(cluster, index, "");
      break;
    case EventType::node_boot:
      if (!node.is_powered_off) break;
      set_node_down(cluster, index, "");  // ends its jobs, even if `slurmd_timeout` has not passed
      boot_node(node);
      break;
    case EventType::node_ping_reply:
      if (!node.is_powered_off) node.info.state &= ~NODE_STATE_NO_RESPOND;
      break;
    case EventType::foreign_jobs_end:
      node.foreign_cpus = 0;
      break;
    default:
      if (const auto found = cluster.jobs.find(event.job_id);
          found != cluster.jobs.end() && found->second.info.restart_count == event.restart_count) {
        apply_job_event(cluster, found->second, event);
      }
  }
}

// Counts one matching call or job, and returns whether it triggered `fault`. The fault affects one of `target_nodes`,
// or any node if that is empty. The random numbers depend only on the seed, the fault's index and its `match_count`.
bool try_trigger_fault(Cluster& cluster, Fault& fault, Event event, const std::vector<NodeIndex>& target_nodes) {
  ++fault.match_count;
  if (fault.nth_match != 0 && fault.match_count != fault.nth_match) return false;
  if (fault.max_trigger_count != 0 && fault.trigger_count == fault.max_trigger_count) return false;
  std::seed_seq seeds{std::int64_t{cluster.settings.seed}, &fault - cluster.faults.data(), fault.match_count};
  std::mt19937 generator(seeds);
  const auto generate_fraction = [&] { return std::uniform_real_distribution()(generator); };
  if (generate_fraction() >= fault.probability) return false;
  ++fault.trigger_count;
  event.type = fault.type;
  event.duration = fault.duration;
  event.node_index =
      target_nodes.empty() ? generator() % cluster.nodes.size() : target_nodes[generator() % target_nodes.size()];

  const bool precedes_launch = fault.type == EventType::node_dead_at_launch || fault.type == EventType::prolog_fails ||
                               fault.type == EventType::deadline || fault.type == EventType::purged;
  const Seconds delay = fault.delay + fault.jitter * generate_fraction();
  if (precedes_launch || (event.job_id == 0 && delay == Seconds(0))) {
    apply_event(cluster, event);
  } else {
    cluster.schedule_event(delay, event);
  }
  return true;
}

}  // namespace

std::set<EventType> inject_call_faults(Cluster& cluster, const std::string& call_name) {
  std::set<EventType> triggered;
  for (auto& fault : cluster.faults) {
    if (fault.is_triggered_by_job() || (!fault.call_name.empty() && fault.call_name != call_name)) continue;
    if (try_trigger_fault(cluster, fault, {}, {fault.nodes.begin(), fault.nodes.end()})) triggered.insert(fault.type);
  }
  return triggered;
}

void inject_job_faults(Cluster& cluster, Job& job) {
  for (auto& fault : cluster.faults) {
    if (!fault.is_triggered_by_job()) continue;
    std::vector<NodeIndex> target_nodes;
    for (const auto& allocation : job.allocations) {
      if (fault.nodes.empty() || fault.nodes.contains(allocation.node_index)) {
        target_nodes.push_back(allocation.node_index);
      }
    }
    if (target_nodes.empty()) continue;
    try_trigger_fault(cluster, fault, {.job_id = job.info.id, .restart_count = job.info.restart_count}, target_nodes);
  }
}

void process_due_events(Cluster& cluster) {
  while (!cluster.events.empty() && cluster.events.begin()->first <= get_wall_time()) {
    apply_event(cluster, cluster.events.extract(cluster.events.begin()).mapped());
  }
}

EmptyMessage apply_control_command(Cluster& cluster, Caller caller, const ControlCommand& command) {
  caller.require_admin();
  const auto& name = command.name;
  if (name == "stop") cluster.down_until = kInfiniteTime;
  if (name == "start") cluster.down_until = {};
  if (name == "stall") cluster.stalled_until = kInfiniteTime;
  if (name == "continue") cluster.stalled_until = {};
  for (const auto index : find_nodes(cluster, command.nodes)) {
    Node& node = cluster.nodes[index];
    if (name == "occupy") node.foreign_cpus = command.cpus > 0 ? command.cpus : node.info.cpus;
    if (name == "release") node.foreign_cpus = 0;
    if (name == "kill") power_off_node(cluster, index);
    if (name == "boot") apply_event(cluster, {.type = EventType::node_boot, .node_index = index});
  }
  return {};
}

}  // namespace mock_slurm
