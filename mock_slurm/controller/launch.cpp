// Starts a job's batch script with the environment and output files that slurmd would provide.
#include <fcntl.h>
#include <unistd.h>

#include "controller/controller.h"
#include "node/srun.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/users.h"

namespace mock_slurm {
namespace {

Environment make_job_environment(const Cluster& cluster, const Job& job, const std::string& user_name) {
  Environment environment;
  for (const auto& entry : job.spec.environment) {
    const auto separator = entry.find('=');
    if (separator == std::string::npos || entry.starts_with("SLURM_RLIMIT_")) continue;
    environment[entry.substr(0, separator)] = entry.substr(separator + 1);
  }
  // Empty values are not set.
  const auto set_variables = [&](std::initializer_list<const char*> names, const auto& value) {
    const auto text = fmt::format("{}", value);
    for (const char* name : names) {
      if (!text.empty()) environment[name] = text;
    }
  };
  const bool has_task_count = job.spec.task_count > 0 || job.spec.tasks_per_node > 0;
  std::vector<int> task_counts;
  std::vector<int> cpu_counts;
  for (const auto& allocation : job.allocations) {
    task_counts.push_back(has_task_count ? allocation.task_count
                                         : allocation.cpus / std::max(job.spec.cpus_per_task, 1));
    cpu_counts.push_back(allocation.cpus);
  }
  set_variables({"ENVIRONMENT"}, "BATCH");
  set_variables({"MOCK_SLURM_STATE"}, cluster.state_directory.string());
  // With an empty configuration, a real Slurm command that the script runs cannot contact a real cluster.
  set_variables({"SLURM_CONF"}, "/dev/null");
  set_variables({"SLURM_CLUSTER_NAME"}, cluster.name);
  set_variables({"SLURM_JOB_ID", "SLURM_JOBID"}, job.info.id);
  set_variables({"SLURM_JOB_NAME"}, job.info.name);
  set_variables({"SLURM_JOB_USER"}, user_name);
  set_variables({"SLURM_JOB_UID"}, job.spec.uid);
  set_variables({"SLURM_JOB_GID"}, job.spec.gid);
  set_variables({"SLURM_JOB_PARTITION"}, job.info.partition);
  set_variables({"SLURM_JOB_ACCOUNT"}, job.info.account);
  set_variables({"SLURM_JOB_QOS"}, job.info.qos);
  set_variables({"SLURM_JOB_RESERVATION"}, job.info.reservation);
  set_variables({"SLURM_JOB_NODELIST", "SLURM_NODELIST"}, job.info.nodes);
  set_variables({"SLURM_JOB_NUM_NODES", "SLURM_NNODES"}, job.allocations.size());
  set_variables({"SLURM_JOB_CPUS_PER_NODE"}, compress_counts(cpu_counts));
  set_variables({"SLURM_TASKS_PER_NODE"}, compress_counts(task_counts));
  set_variables({"SLURM_CPUS_ON_NODE"}, cpu_counts[0]);
  set_variables({"SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS"}, 0);
  if (has_task_count) set_variables({"SLURM_NTASKS", "SLURM_NPROCS"}, job.info.task_count);
  if (job.info.restart_count > 0) set_variables({"SLURM_RESTART_COUNT"}, job.info.restart_count);
  if (const auto memory_mb = job.spec.memory_mb; memory_mb != NO_VAL64 && memory_mb != 0) {
    set_variables({(memory_mb & MEM_PER_CPU) != 0 ? "SLURM_MEM_PER_CPU" : "SLURM_MEM_PER_NODE"},
                  memory_mb & ~MEM_PER_CPU);
  }
  if (job.gres_per_node.contains("gpu")) {
    const int used_count = cluster.nodes[job.get_batch_host()].used_gres.at("gpu");
    Strings devices;
    for (int device = used_count - job.gres_per_node.at("gpu"); device < used_count; ++device) {
      devices.push_back(std::to_string(device));
    }
    set_variables({"SLURM_GPUS_ON_NODE"}, devices.size());
    set_variables({"SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"}, join(devices, ","));
  }
  return environment;
}

void write_script(const fs::path& path, const JobSpec& spec) {
  unlink(path.c_str());
  const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
  write_all(file.get(), spec.script, path);
  if (geteuid() == 0 && fchown(file.get(), spec.uid, spec.gid) != 0) throw SystemError("chown: {}", format_errno());
}

}  // namespace

fs::path get_script_path(const Cluster& cluster, const Job& job) {
  return cluster.state_directory / fmt::format("script-{}-{}", cluster.name, job.info.id);
}

void launch_script(Cluster& cluster, Job& job) {
  const auto user_name = get_user_name(job.spec.uid);
  const NodeTraits& batch_host = cluster.nodes[job.get_batch_host()].traits;
  const std::map<char, std::string> values = {
      {'j', std::to_string(job.info.id)}, {'N', batch_host.name}, {'u', user_name}, {'x', job.info.name}};
  const auto stdout_path =
      expand_file_pattern(job.spec.stdout_pattern.empty() ? "slurm-%j.out" : job.spec.stdout_pattern, values);
  const auto stderr_path =
      job.spec.stderr_pattern.empty() ? stdout_path : expand_file_pattern(job.spec.stderr_pattern, values);
  try {
    write_script(get_script_path(cluster, job), job.spec);
    job.supervisor_pid = start_step_supervisor({.argv = {get_script_path(cluster, job)},
                                                .environment = make_job_environment(cluster, job, user_name),
                                                .node = batch_host,
                                                .start_directory = job.spec.work_directory,
                                                .work_directory = job.spec.work_directory,
                                                .stdout_path = stdout_path,
                                                .stderr_path = stderr_path,
                                                .credentials = Credentials{.uid = job.spec.uid, .gid = job.spec.gid},
                                                .kill_wait = cluster.settings.kill_wait});
  } catch (const SystemError& error) {
    fmt::print(stderr, "job {}: {}\n", job.info.id, error.what());
    end_job(cluster, job, JOB_FAILED, FAIL_LAUNCH);
    return;
  }
  job.is_launched = true;
  cluster.job_id_by_supervisor[job.supervisor_pid] = job.info.id;
}

}  // namespace mock_slurm
