// The messages that the library, the mock srun and the control commands exchange with the controller.
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <algorithm>

#include "slurm_rt/base/subprocess.h"

// Lists the members that are serialized, in messages and in the saved state.
#define MOCK_FIELDS(...)             \
  template <class Archive>           \
  void serialize(Archive& archive) { \
    archive(__VA_ARGS__);            \
  }

namespace mock_slurm {

using namespace slurm_rt;

// Increment this when a message, a call name or the saved state changes.
inline constexpr int kFormatVersion = 2;

// Thrown where Slurm would reject a request. `code` is Slurm's error code.
struct SlurmError {
  int code;
};

inline WallTime to_wall_time(time_t seconds) {
  return from_unix_seconds(static_cast<double>(seconds));
}

struct EmptyMessage {
  template <class Archive>
  void serialize(Archive& /*archive*/) {}
};

struct Request {
  std::string call_name, cluster_name, payload;
  bool is_library_call = false;  // only library calls are counted and subject to faults
  MOCK_FIELDS(call_name, cluster_name, payload, is_library_call)
};

struct Reply {
  int error_code = 0;
  std::string payload;
  MOCK_FIELDS(error_code, payload)
};

struct Handshake {
  std::string digest;  // see SiteLocation
  Strings cluster_names;
  bool has_accounting = false;
  MOCK_FIELDS(digest, cluster_names, has_accounting)
};

struct NodeInfo {
  std::string name;  // empty in the record of a hidden node
  std::string arch = "x86_64", features, active_features, gres, reason, comment, extra;
  std::uint32_t state = NODE_STATE_IDLE, reason_uid = 0;
  int cpus = 16, sockets = 1, threads = 1;
  std::uint64_t memory_mb = 4096;
  time_t reason_time = 0, boot_time = 0;
  MOCK_FIELDS(name, arch, features, active_features, gres, reason, comment, extra, state, reason_uid, cpus, sockets,
              threads, memory_mb, reason_time, boot_time)
};

struct NodeQuery {
  std::optional<std::string> name;  // nullopt for all nodes
  std::uint16_t show_flags = 0;
  MOCK_FIELDS(name, show_flags)
};

struct NodeUpdate {
  std::string nodes;
  std::uint32_t state = NO_VAL;
  std::optional<std::string> reason, comment, extra;
  MOCK_FIELDS(nodes, state, reason, comment, extra)
};

struct PartitionInfo {
  std::string name, nodes, accounts, qos;
  std::uint16_t state = PARTITION_UP, flags = 0;
  std::uint32_t max_minutes = INFINITE, max_nodes = INFINITE, node_count = 0, cpus = 0;
  MOCK_FIELDS(name, nodes, accounts, qos, state, flags, max_minutes, max_nodes, node_count, cpus)
};

struct ReservationInfo {
  std::string name, nodes, users, accounts, partition;
  std::uint64_t flags = 0;
  time_t start_time = 0, end_time = 0;
  std::uint32_t node_count = 0;
  MOCK_FIELDS(name, nodes, users, accounts, partition, flags, start_time, end_time, node_count)
};

// A job as it was submitted. A count of 0 means unspecified.
struct JobSpec {
  std::string name, partition, account, qos, reservation, comment, required_nodes, excluded_nodes, constraint;
  std::string gres_per_node, gres_per_job, gres_per_task, script, work_directory, stdout_pattern, stderr_pattern;
  Strings environment;
  std::uint32_t uid = 0, gid = 0, time_limit_minutes = INFINITE;
  int min_nodes = 0, max_nodes = 0, task_count = 0, tasks_per_node = 0, cpus_per_task = 0, min_cpus_per_node = 0;
  std::uint64_t memory_mb = NO_VAL64;  // for each node, or for each CPU if MEM_PER_CPU is set
  bool exclusive = false, overcommit = false, requeue = true, kill_on_node_fail = true, is_held = false;
  std::optional<WallTime> begin_time, deadline;
  MOCK_FIELDS(name, partition, account, qos, reservation, comment, required_nodes, excluded_nodes, constraint,
              gres_per_node, gres_per_job, gres_per_task, script, work_directory, stdout_pattern, stderr_pattern,
              environment, uid, gid, time_limit_minutes, min_nodes, max_nodes, task_count, tasks_per_node,
              cpus_per_task, min_cpus_per_node, memory_mb, exclusive, overcommit, requeue, kill_on_node_fail, is_held,
              begin_time, deadline)
};

struct JobInfo {
  std::uint32_t id = 0, uid = 0, state = JOB_PENDING, exit_code = 0, reason = WAIT_NO_REASON;
  std::uint32_t time_limit_minutes = INFINITE;
  std::string name, partition, account, qos, reservation, comment, required_nodes, nodes, state_description;
  int restart_count = 0, node_count = 0, task_count = 0;
  time_t submit_time = 0, start_time = 0, end_time = 0, preempt_time = 0;
  MOCK_FIELDS(id, uid, state, exit_code, reason, time_limit_minutes, name, partition, account, qos, reservation,
              comment, required_nodes, nodes, state_description, restart_count, node_count, task_count, submit_time,
              start_time, end_time, preempt_time)
};

struct SubmitResult {
  std::uint32_t job_id = 0;
  int warning_code = 0;  // Slurm's error code for the reason that the job cannot start yet, or 0
  MOCK_FIELDS(job_id, warning_code)
};

struct WillRunResult {
  std::string partition, nodes;
  time_t start_time = 0;
  MOCK_FIELDS(partition, nodes, start_time)
};

// In a query, NO_VAL matches every id.
struct StepId {
  std::uint32_t job_id = NO_VAL, step_id = NO_VAL;
  MOCK_FIELDS(job_id, step_id)
};

struct TaskInfo {
  std::string node_name;
  pid_t supervisor_pid = 0;
  MOCK_FIELDS(node_name, supervisor_pid)
};

struct StepInfo {
  StepId id;
  std::string name;
  std::vector<TaskInfo> tasks;
  pid_t srun_pid = 0;
  time_t start_time = 0;
  MOCK_FIELDS(id, name, tasks, srun_pid, start_time)
};

// The resource usage of one step on one node.
struct StepUsage {
  std::string node_name;
  std::vector<std::uint32_t> pids;
  std::uint32_t task_count = 0;
  std::uint64_t cpu_ms = 0, rss_bytes = 0;
  int error_code = 0;
  MOCK_FIELDS(node_name, pids, task_count, cpu_ms, rss_bytes, error_code)
};

// The differences between a simulated node and this machine that are visible to the node's processes.
struct NodeTraits {
  std::string name;
  Environment environment;
  bool is_work_directory_visible = true;
  MOCK_FIELDS(name, environment, is_work_directory_visible)
};

struct StepNode {
  NodeTraits traits;
  int cpus = 0;
  bool is_powered_off = false;
  MOCK_FIELDS(traits, cpus, is_powered_off)
};

// The resources that the controller allocates to srun for one step.
struct StepAllocation {
  std::uint32_t step_id = 0;
  std::vector<StepNode> nodes;
  std::string work_directory;
  Seconds kill_wait{};
  // The submitted value of each variable that the batch host's traits override; nullopt if it was not set.
  std::map<std::string, std::optional<std::string>> submitted_variables;
  MOCK_FIELDS(step_id, nodes, work_directory, kill_wait, submitted_variables)
};

// A cluster's limits and the caller's privileges. INFINITE means unlimited.
struct ClusterConfig {
  std::string cluster_name;
  bool is_caller_admin = false;
  std::uint32_t max_submit_jobs = 0, max_job_count = 0, min_job_age_seconds = 0;
  MOCK_FIELDS(cluster_name, is_caller_admin, max_submit_jobs, max_job_count, min_job_age_seconds)
};

// A command of mock-slurm that has no equivalent in Slurm's API; see apply_control_command().
struct ControlCommand {
  std::string name, nodes;
  int cpus = 0;
  MOCK_FIELDS(name, nodes, cpus)
};

}  // namespace mock_slurm
