// The state transitions of a job, from its start until it is purged.
#include <unistd.h>

#include "common/release.h"
#include "controller/controller.h"
#include "node/step_supervisor.h"

namespace mock_slurm {
namespace {

// `sign` is 1 to acquire the resources of `allocation`, and -1 to release them.
void update_node_usage(Cluster& cluster, const Job& job, const NodeAllocation& allocation, int sign) {
  Node& node = cluster.nodes[allocation.node_index];
  node.used_cpus += sign * allocation.cpus;
  for (const auto& [name, count] : job.gres_per_node) node.used_gres[name] += sign * count;
}

void schedule_job_event(Cluster& cluster, const Job& job, EventType type, Seconds delay) {
  cluster.schedule_event(delay, {.type = type, .job_id = job.info.id, .restart_count = job.info.restart_count});
}

// Releases the resources of a job that has no process left. Then queues it again, or schedules its purge.
void finalize_job(Cluster& cluster, Job& job) {
  for (const auto& allocation : job.allocations) update_node_usage(cluster, job, allocation, -1);
  if (job.is_launched) unlink(get_script_path(cluster, job).c_str());
  job.allocations.clear();
  job.steps.clear();
  job.is_launched = false;
  job.info.state &= ~JOB_COMPLETING;
  cluster.active_job_ids.erase(job.info.id);
  if (job.info.state == JOB_PENDING) {
    job.info.nodes.clear();
    cluster.pending_job_ids.insert(job.info.id);
    return;
  }
  cluster.pending_job_ids.erase(job.info.id);
  schedule_job_event(cluster, job, EventType::job_purge,
                     job.purge_immediately ? Seconds(0) : cluster.settings.min_job_age);
  job = Job{.info = job.info};
}

// A job that has processes is COMPLETING until its supervisor exits.
void terminate_job(Cluster& cluster, Job& job) {
  if (job.supervisor_pid == 0) {
    finalize_job(cluster, job);
    return;
  }
  job.info.state |= JOB_COMPLETING;
  kill(job.supervisor_pid, job.info.reason == FAIL_OOM ? kKillSignal : kTerminateSignal);
}

}  // namespace

Job& get_job(Cluster& cluster, std::uint32_t job_id) {
  const auto found = cluster.jobs.find(job_id);
  if (found == cluster.jobs.end()) throw SlurmError{ESLURM_INVALID_JOB_ID};
  return found->second;
}

void start_job(Cluster& cluster, Job& job, std::vector<NodeAllocation> allocations) {
  cluster.pending_job_ids.erase(job.info.id);
  cluster.active_job_ids.insert(job.info.id);
  job.allocations = std::move(allocations);
  for (const auto& allocation : job.allocations) {
    update_node_usage(cluster, job, allocation, 1);
    auto& node = cluster.nodes[allocation.node_index].info;
    node.state &= ~(NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP);
    node.reason.clear();
  }
  job.info.nodes = format_node_list(cluster, job.allocations);
  job.info.state = JOB_RUNNING;
  job.info.start_time = time(nullptr);
  job.info.end_time = job.info.start_time + static_cast<time_t>(job.info.time_limit_minutes) * 60;
  if (job.info.time_limit_minutes != INFINITE) {
    schedule_job_event(cluster, job, EventType::time_out,
                       job.info.time_limit_minutes * cluster.settings.minute_duration);
  }
  inject_job_faults(cluster, job);
  if (job.info.state == JOB_RUNNING && !cluster.nodes[job.get_batch_host()].is_powered_off) launch_script(cluster, job);
}

void end_job(Cluster& cluster, Job& job, std::uint32_t state, std::uint32_t reason) {
  constexpr std::uint32_t kOutOfMemoryExitCode = 253;
  job.info.state = state;
  job.info.reason = reason;
  job.info.state_description.clear();
  job.info.end_time = time(nullptr);
  if (job.info.start_time == 0) job.info.start_time = job.info.end_time;
  if (state == JOB_OOM) job.info.exit_code = kOutOfMemoryExitCode;
  if (state == JOB_NODE_FAIL) job.info.exit_code = release::kNodeFailExitCode;
  terminate_job(cluster, job);
}

void requeue_job(Cluster& cluster, Job& job, Seconds delay) {
  job.info.state = JOB_PENDING;
  job.info.reason = WAIT_TIME;
  job.info.start_time = job.info.end_time = 0;
  ++job.info.restart_count;
  job.spec.begin_time = get_wall_time() + delay;
  cluster.schedule_event(delay, {.type = EventType::scheduler_wakeup});
  terminate_job(cluster, job);
}

void handle_node_failure(Cluster& cluster, Job& job, NodeIndex index) {
  if (job.info.state != JOB_RUNNING) return;
  if (job.is_launched && !job.spec.kill_on_node_fail && job.allocations.size() > 1) {
    // Slurm keeps the job running even if the failed node is its batch host.
    const auto allocation = std::ranges::find(job.allocations, index, &NodeAllocation::node_index);
    update_node_usage(cluster, job, *allocation, -1);
    job.allocations.erase(allocation);
    --job.info.node_count;
    job.info.nodes = format_node_list(cluster, job.allocations);
  } else if (!job.is_launched || job.spec.requeue) {
    // Slurm requeues a job whose launch request got no reply, even with --no-requeue.
    requeue_job(cluster, job, Seconds(0));
  } else {
    end_job(cluster, job, JOB_NODE_FAIL, FAIL_DOWN_NODE);
  }
}

void handle_script_exit(Cluster& cluster, Job& job, int wait_status) {
  job.supervisor_pid = 0;
  const auto base_state = job.info.state & JOB_STATE_BASE;
  // A batch host that is powered off cannot report the exit to the controller.
  const bool is_reported = !std::exchange(job.is_batch_host_lost, false);
  if (is_reported && base_state != JOB_OOM && base_state != JOB_NODE_FAIL && base_state != JOB_PENDING) {
    job.info.exit_code = wait_status;
  }
  if (base_state != JOB_RUNNING) {
    finalize_job(cluster, job);
  } else if (is_reported && wait_status == 0) {
    end_job(cluster, job, JOB_COMPLETE);
  } else if (is_reported) {
    end_job(cluster, job, JOB_FAILED, FAIL_EXIT_CODE);
  }
}

std::vector<JobInfo> load_jobs(Cluster& cluster, Caller /*caller*/, const std::uint32_t& uid) {
  std::vector<JobInfo> jobs;
  for (const auto& [job_id, job] : cluster.jobs) {
    if (uid == NO_VAL || job.info.uid == uid) jobs.push_back(job.info);
  }
  return jobs;
}

EmptyMessage cancel_job(Cluster& cluster, Caller caller, const std::uint32_t& job_id) {
  Job& job = get_job(cluster, job_id);
  if (job.info.uid != caller.uid && !caller.is_admin) throw SlurmError{ESLURM_ACCESS_DENIED};
  if (job.has_ended()) throw SlurmError{ESLURM_ALREADY_DONE};
  end_job(cluster, job, JOB_CANCELLED);
  return {};
}

}  // namespace mock_slurm
