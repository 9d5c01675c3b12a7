// Creates and lists the steps of a job, and measures their resource usage.
#include "controller/controller.h"
#include "node/process_tree.h"
#include "node/step_supervisor.h"

namespace mock_slurm {
namespace {

// The job itself reports the pids of its steps, so a pid is trusted only while it descends from the job's supervisor.
void remove_ended_steps(Job& job) {
  if (job.steps.empty()) return;
  const auto pids = job.supervisor_pid > 0 ? ProcessTree().find_descendants(job.supervisor_pid) : std::vector<pid_t>();
  const std::set<pid_t> job_pids(pids.begin(), pids.end());
  for (auto& step : job.steps) {
    std::erase_if(step.tasks, [&](const TaskInfo& task) { return !job_pids.contains(task.supervisor_pid); });
  }
  std::erase_if(job.steps, [](const StepInfo& step) { return step.tasks.empty(); });
}

// Returns the running steps of `job`, including the batch step, that match `step_id`. NO_VAL matches all.
std::vector<StepInfo> find_steps(const Cluster& cluster, Job& job, std::uint32_t step_id) {
  if (job.info.state != JOB_RUNNING) return {};
  remove_ended_steps(job);
  auto steps = job.steps;
  const TaskInfo script{.node_name = cluster.nodes[job.get_batch_host()].info.name,
                        .supervisor_pid = job.supervisor_pid};
  steps.insert(steps.begin(), {.id = {.job_id = job.info.id, .step_id = SLURM_BATCH_SCRIPT},
                               .name = "batch",
                               .tasks = {script},
                               .start_time = job.info.start_time});
  std::erase_if(steps, [&](const StepInfo& step) { return step_id != NO_VAL && step.id.step_id != step_id; });
  return steps;
}

// Throws unless `caller` owns the job or is an administrator.
Job& get_accessible_job(Cluster& cluster, Caller caller, std::uint32_t job_id) {
  Job& job = get_job(cluster, job_id);
  if (job.info.uid != caller.uid) caller.require_admin();
  return job;
}

bool is_node_powered_off(const Cluster& cluster, const TaskInfo& task) {
  const auto found = cluster.node_index_by_name.find(task.node_name);
  return found == cluster.node_index_by_name.end() || cluster.nodes[found->second].is_powered_off;
}

}  // namespace

void kill_tasks_on_powered_off_nodes(const Cluster& cluster, Job& job) {
  remove_ended_steps(job);
  for (const auto& step : job.steps) {
    for (const auto& task : step.tasks) {
      if (is_node_powered_off(cluster, task)) kill(task.supervisor_pid, kPowerOffSignal);
    }
  }
}

StepAllocation create_step(Cluster& cluster, Caller caller, const std::uint32_t& job_id) {
  Job& job = get_accessible_job(cluster, caller, job_id);
  if (job.info.state != JOB_RUNNING) throw SlurmError{ESLURM_ALREADY_DONE};
  StepAllocation step{.step_id = job.next_step_id++,
                      .work_directory = job.spec.work_directory,
                      .kill_wait = cluster.settings.kill_wait};
  for (const auto& allocation : job.allocations) {
    const Node& node = cluster.nodes[allocation.node_index];
    step.nodes.push_back({.traits = node.traits, .cpus = allocation.cpus, .is_powered_off = node.is_powered_off});
  }
  for (const auto& [name, node_value] : step.nodes[0].traits.environment) {
    auto& submitted_value = step.submitted_variables[name];
    for (const auto& entry : job.spec.environment) {
      if (entry.starts_with(name + "=")) submitted_value = entry.substr(name.size() + 1);
    }
  }
  return step;
}

EmptyMessage start_step(Cluster& cluster, Caller caller, const StepInfo& step) {
  Job& job = get_accessible_job(cluster, caller, step.id.job_id);
  job.steps.push_back(step);
  job.steps.back().start_time = time(nullptr);
  // A node may have been powered off since create_step().
  if (std::ranges::any_of(step.tasks, [&](const TaskInfo& task) { return is_node_powered_off(cluster, task); })) {
    kill_tasks_on_powered_off_nodes(cluster, job);
  }
  return {};
}

std::vector<StepInfo> load_steps(Cluster& cluster, Caller /*caller*/, const StepId& query) {
  if (query.job_id != NO_VAL) return find_steps(cluster, get_job(cluster, query.job_id), query.step_id);
  std::vector<StepInfo> steps;
  for (const auto job_id : cluster.active_job_ids) {
    for (auto& step : find_steps(cluster, cluster.jobs.at(job_id), query.step_id)) steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<StepUsage> load_step_usage(Cluster& cluster, Caller caller, const StepId& query) {
  Job& job = get_accessible_job(cluster, caller, query.job_id);
  const auto steps = find_steps(cluster, job, query.step_id);
  if (steps.size() != 1) throw SlurmError{ESLURM_INVALID_JOB_ID};
  std::set<pid_t> supervisor_pids;  // excluded, because the tasks of other steps descend from the batch step
  for (const auto& step : job.steps) {
    for (const auto& task : step.tasks) supervisor_pids.insert(task.supervisor_pid);
  }
  const ProcessTree processes;
  std::vector<StepUsage> usages;
  for (const auto& task : steps[0].tasks) {
    if (usages.empty() || usages.back().node_name != task.node_name) usages.push_back({.node_name = task.node_name});
    StepUsage& usage = usages.back();
    ++usage.task_count;
    if (task.supervisor_pid == 0 || is_node_powered_off(cluster, task)) {
      usage.error_code = SLURM_COMMUNICATIONS_CONNECTION_ERROR;
      continue;
    }
    for (const pid_t pid : processes.find_descendants(task.supervisor_pid, supervisor_pids)) {
      add_process_usage(pid, usage);
    }
  }
  return usages;
}

}  // namespace mock_slurm
