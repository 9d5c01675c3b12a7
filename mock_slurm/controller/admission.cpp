// Validates a submitted job, and computes its size and the nodes whose configuration fits it.
#include <unistd.h>

#include "common/release.h"
#include "controller/controller.h"
#include "node/srun.h"

namespace mock_slurm {
namespace {

void check_partition_access(const PartitionInfo& partition, const JobSpec& spec) {
  const auto is_allowed = [](const std::string& allow_list, const std::string& name) {
    return allow_list.empty() || std::ranges::contains(split(allow_list, ","), name);
  };
  if ((partition.state & PARTITION_SUBMIT) == 0) throw SlurmError{ESLURM_PARTITION_NOT_AVAIL};
  if (!is_allowed(partition.accounts, spec.account)) throw SlurmError{ESLURM_INVALID_ACCOUNT};
  if (!is_allowed(partition.qos, spec.qos)) throw SlurmError{ESLURM_INVALID_QOS};
}

void set_job_size(const Cluster& cluster, const Partition& partition, int required_count, Job& job) {
  const JobSpec& spec = job.spec;
  int node_count = std::max({spec.min_nodes, required_count, 1});
  if (release::kSelectsSubsetOfRequiredNodes && spec.min_nodes > 0 && spec.max_nodes > 0) node_count = spec.min_nodes;
  int tasks_per_node = spec.tasks_per_node;
  if (tasks_per_node == 0 && spec.task_count > node_count && !spec.overcommit) {
    for (const auto index : partition.nodes) {
      tasks_per_node = std::max(tasks_per_node, cluster.nodes[index].info.cpus / std::max(spec.cpus_per_task, 1));
    }
  }
  if (tasks_per_node > 0) {
    const int needed_count = (spec.task_count + tasks_per_node - 1) / tasks_per_node;
    node_count = std::max(node_count, spec.max_nodes > 0 ? std::min(needed_count, spec.max_nodes) : needed_count);
  }
  if (spec.max_nodes > 0 && spec.max_nodes < spec.min_nodes) throw SlurmError{ESLURM_INVALID_NODE_COUNT};
  job.info.node_count = node_count;
  job.info.task_count = std::max(spec.task_count > 0 ? spec.task_count : node_count * spec.tasks_per_node, node_count);
}

bool fits_node_configuration(const Cluster& cluster, const Job& job, const Node& node) {
  const int cpus = compute_required_cpus(job, node, count_tasks_on_node(job.info.task_count, job.info.node_count, 0));
  auto memory_mb = job.spec.memory_mb == NO_VAL64 ? 0 : job.spec.memory_mb;
  if ((memory_mb & MEM_PER_CPU) != 0) memory_mb = (memory_mb & ~MEM_PER_CPU) * (job.spec.exclusive ? 1 : cpus);
  return meets_constraint(cluster, node.info, job.spec.constraint) && cpus <= node.info.cpus &&
         memory_mb <= node.info.memory_mb && has_gres(node, job.gres_per_node);
}

void set_candidates(const Cluster& cluster, const Partition& partition, const std::vector<NodeIndex>& required_nodes,
                    Job& job) {
  const Reservation* reservation = job.spec.reservation.empty() ? nullptr : &get_usable_reservation(cluster, job.spec);
  const auto excluded_nodes = find_nodes(cluster, job.spec.excluded_nodes);
  std::set<NodeIndex> visited(excluded_nodes.begin(), excluded_nodes.end());
  const auto add_if_eligible = [&](NodeIndex index) {
    if (!visited.insert(index).second || !fits_node_configuration(cluster, job, cluster.nodes[index])) return;
    if (reservation == nullptr ||
        (reservation->nodes.contains(index) && !is_reserved_for_others(cluster, job, index, get_wall_time()))) {
      job.candidates.push_back(index);
    }
  };
  for (const auto index : required_nodes) {
    if (!partition.nodes.contains(index)) throw SlurmError{ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE};
    add_if_eligible(index);
  }
  const std::size_t node_count = job.info.node_count;
  job.required_count = required_nodes.size() <= node_count ? required_nodes.size() : 0;
  if (job.candidates.size() < job.required_count) throw SlurmError{ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE};
  if (required_nodes.size() < node_count) std::ranges::for_each(partition.nodes, add_if_eligible);
  if (job.candidates.size() < node_count) throw SlurmError{ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE};
}

Job make_partition_job(const Cluster& cluster, const Partition& partition, const JobSpec& spec) {
  check_partition_access(partition.info, spec);
  const auto minutes = spec.time_limit_minutes == INFINITE ? partition.info.max_minutes : spec.time_limit_minutes;
  Job job{.info = {.uid = spec.uid,
                   .time_limit_minutes = minutes,
                   .name = spec.name,
                   .partition = partition.info.name,
                   .account = spec.account,
                   .qos = spec.qos,
                   .reservation = spec.reservation,
                   .comment = spec.comment,
                   .required_nodes = spec.required_nodes,
                   .submit_time = time(nullptr)},
          .spec = spec};
  const auto required_nodes = find_nodes(cluster, spec.required_nodes);
  set_job_size(cluster, partition, static_cast<int>(required_nodes.size()), job);
  job.gres_per_node = compute_gres_per_node(cluster, job);
  set_candidates(cluster, partition, required_nodes, job);
  return job;
}

// Uses the first partition of `spec` that accepts the job. If none does, throws the error of the last one.
Job make_job(const Cluster& cluster, Caller caller, const JobSpec& spec) {
  if (spec.uid != caller.uid) caller.require_admin();
  int error_code = ESLURM_INVALID_PARTITION_NAME;
  for (const auto& name : spec.partition.empty() ? Strings{""} : split(spec.partition, ",")) {
    const Partition& partition = get_partition(cluster, name);
    try {
      return make_partition_job(cluster, partition, spec);
    } catch (const SlurmError& error) {
      error_code = error.code;
    }
  }
  throw SlurmError{error_code};
}

void check_job_limits(const Cluster& cluster, uid_t uid) {
  if (cluster.jobs.size() >= cluster.settings.max_job_count) throw SlurmError{release::kQueueFullError};
  if (cluster.settings.max_submit_jobs == SIZE_MAX) return;
  const auto is_user_job = [&](std::uint32_t job_id) { return cluster.jobs.at(job_id).info.uid == uid; };
  const std::size_t job_count = std::ranges::count_if(cluster.pending_job_ids, is_user_job) +
                                std::ranges::count_if(cluster.active_job_ids, is_user_job);
  if (job_count >= cluster.settings.max_submit_jobs) throw SlurmError{ESLURM_ACCOUNTING_POLICY};
}

int get_warning_code(const Job& job) {
  switch (job.info.reason) {
    case WAIT_HELD_USER:
      return ESLURM_JOB_HELD;
    case WAIT_NODE_NOT_AVAIL:
      return ESLURM_NODE_NOT_AVAIL;
    case WAIT_PART_DOWN:
    case WAIT_PART_NODE_LIMIT:
    case WAIT_PART_TIME_LIMIT:
      return ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE;
    default:
      return 0;
  }
}

}  // namespace

const Partition& get_partition(const Cluster& cluster, const std::string& name) {
  for (const auto& partition : cluster.partitions) {
    if (name.empty() ? (partition.info.flags & PART_FLAG_DEFAULT) != 0 : partition.info.name == name) return partition;
  }
  throw SlurmError{name.empty() ? ESLURM_DEFAULT_PARTITION_NOT_SET : ESLURM_INVALID_PARTITION_NAME};
}

SubmitResult submit_job(Cluster& cluster, Caller caller, const JobSpec& spec) {
  // Only a controller that runs as root can run jobs as other users.
  if (geteuid() != 0 && spec.uid != geteuid()) throw SlurmError{ESLURM_USER_ID_MISSING};
  if (spec.script.empty()) throw SlurmError{ESLURM_JOB_SCRIPT_MISSING};
  if (spec.environment.empty()) throw SlurmError{ESLURM_ENVIRONMENT_MISSING};
  Job job = make_job(cluster, caller, spec);
  check_job_limits(cluster, spec.uid);
  const auto job_id = cluster.next_job_id++;
  job.info.id = job_id;
  std::set<NodeIndex> claimed_nodes;
  find_available_nodes(cluster, job, claimed_nodes);  // sets the pending reason
  const SubmitResult result{.job_id = job_id, .warning_code = get_warning_code(job)};
  if (spec.begin_time) cluster.events.emplace(*spec.begin_time, Event{.type = EventType::scheduler_wakeup});
  if (spec.deadline) cluster.events.emplace(*spec.deadline, Event{.type = EventType::deadline, .job_id = job_id});
  cluster.jobs.emplace(job_id, std::move(job));
  cluster.pending_job_ids.insert(job_id);
  return result;
}

WillRunResult estimate_job_start(Cluster& cluster, Caller caller, const JobSpec& spec) {
  constexpr time_t kBusyDelaySeconds = 3600;  // an arbitrary estimate for a job that cannot start now
  Job job = make_job(cluster, caller, spec);
  std::set<NodeIndex> claimed_nodes;
  const auto allocations = find_available_nodes(cluster, job, claimed_nodes);
  if (const int code = get_warning_code(job); code != 0) throw SlurmError{code};
  job.candidates.resize(job.info.node_count);
  return {
      .partition = job.info.partition,
      .nodes = allocations.empty() ? format_node_list(cluster, job.candidates) : format_node_list(cluster, allocations),
      .start_time = time(nullptr) + (allocations.empty() ? kBusyDelaySeconds : 0)};
}

}  // namespace mock_slurm
