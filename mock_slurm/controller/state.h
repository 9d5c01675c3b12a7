// The controller's state. It is saved when the controller exits, and restored by the next controller.
#pragma once

#include <limits>
#include <set>

#include "common/messages.h"

namespace mock_slurm {

inline constexpr Seconds kInfiniteDuration{std::numeric_limits<double>::infinity()};
inline constexpr WallTime kInfiniteTime{kInfiniteDuration};

using NodeIndex = std::size_t;
using GresCounts = std::map<std::string, int>;  // has both "gpu" and "gpu:a100" as keys

struct Node {
  NodeInfo info;
  NodeTraits traits;
  GresCounts gres, used_gres;
  int used_cpus = 0;
  int foreign_cpus = 0;  // allocated to other users' jobs, which are not in Cluster::jobs
  bool is_powered_off = false, is_hidden = false;
  MOCK_FIELDS(info, traits, gres, used_gres, used_cpus, foreign_cpus, is_powered_off, is_hidden)

  [[nodiscard]] std::uint32_t get_base_state() const { return info.state & NODE_STATE_BASE; }
  void set_base_state(std::uint32_t base) { info.state = (info.state & NODE_STATE_FLAGS) | base; }
  [[nodiscard]] int count_allocated_cpus() const { return used_cpus + foreign_cpus; }
};

struct Partition {
  PartitionInfo info;
  std::set<NodeIndex> nodes;
  MOCK_FIELDS(info, nodes)
};

struct Reservation {
  ReservationInfo info;
  std::set<NodeIndex> nodes;
  MOCK_FIELDS(info, nodes)
};

// The resources of one job on one node.
struct NodeAllocation {
  NodeIndex node_index = 0;
  int task_count = 0, cpus = 0;
  MOCK_FIELDS(node_index, task_count, cpus)
};

struct Job {
  JobInfo info;
  JobSpec spec;
  GresCounts gres_per_node;
  std::vector<NodeIndex> candidates;  // nodes whose configuration fits; the first `required_count` are mandatory
  std::size_t required_count = 0;
  std::vector<NodeAllocation> allocations;  // the first is the batch host
  std::vector<StepInfo> steps;
  std::uint32_t next_step_id = 0;
  pid_t supervisor_pid = 0;
  bool is_launched = false, is_batch_host_lost = false, purge_immediately = false;
  MOCK_FIELDS(info, spec, gres_per_node, candidates, required_count, allocations, steps, next_step_id, supervisor_pid,
              is_launched, is_batch_host_lost, purge_immediately)

  [[nodiscard]] bool has_node(NodeIndex index) const {
    return std::ranges::contains(allocations, index, &NodeAllocation::node_index);
  }
  [[nodiscard]] NodeIndex get_batch_host() const { return allocations[0].node_index; }
  [[nodiscard]] bool has_ended() const { return (info.state & JOB_STATE_BASE) > JOB_SUSPENDED; }
};

// The faults come first, in the order and with the spelling of kFaultNames.
enum class EventType {
  // Faults that a library call triggers.
  controller_down,
  controller_stalls,
  node_drained,
  reply_lost,
  submit_limit,
  // Faults that the start of a job triggers.
  node_dies,
  node_dead_at_launch,
  prolog_fails,
  preempted,
  requeued,
  out_of_memory,
  time_out,
  deadline,
  cancelled,
  purged,
  // Events that the controller schedules itself.
  slurmd_timeout,
  node_boot,
  node_ping_reply,
  foreign_jobs_end,
  node_undrain,
  job_purge,
  scheduler_wakeup,
};

inline constexpr std::string_view kFaultNames =
    "controller_down controller_stalls node_drained reply_lost submit_limit node_dies node_dead_at_launch prolog_fails "
    "preempted requeued out_of_memory time_out deadline cancelled purged";

// A [[fault]] table of the cluster file, and its counters.
struct Fault {
  EventType type{};
  std::set<NodeIndex> nodes;                          // empty for all
  std::string call_name;                              // empty for all
  std::int64_t nth_match = 0, max_trigger_count = 0;  // 0 for no restriction
  double probability = 1;
  Seconds delay{}, jitter{}, duration = kInfiniteDuration;
  std::int64_t match_count = 0, trigger_count = 0;
  MOCK_FIELDS(type, nodes, call_name, nth_match, max_trigger_count, probability, delay, jitter, duration, match_count,
              trigger_count)

  [[nodiscard]] bool is_triggered_by_job() const { return type >= EventType::node_dies; }
};

struct Event {
  EventType type{};
  std::uint32_t job_id = 0;
  int restart_count = 0;  // the event is dropped if the job has been requeued since it was scheduled
  NodeIndex node_index = 0;
  Seconds duration = kInfiniteDuration;
  MOCK_FIELDS(type, job_id, restart_count, node_index, duration)
};

struct ClusterSettings {
  Seconds message_timeout{2}, slurmd_timeout{0.2}, kill_wait{2}, min_job_age{300};
  Seconds minute_duration{60};  // the real duration of one minute of a job's time limit
  std::size_t max_submit_jobs = SIZE_MAX, max_job_count = SIZE_MAX;
  std::uint32_t seed = 0;
  MOCK_FIELDS(message_timeout, slurmd_timeout, kill_wait, min_job_age, minute_duration, max_submit_jobs, max_job_count,
              seed)
};

struct Cluster {
  std::string name;
  ClusterSettings settings;
  std::vector<Node> nodes;
  std::map<std::string, NodeIndex> node_index_by_name;
  std::set<std::string> features, gres_names;
  std::vector<Partition> partitions;
  std::vector<Reservation> reservations;
  std::vector<Fault> faults;

  std::map<std::uint32_t, Job> jobs;
  std::set<std::uint32_t> pending_job_ids, active_job_ids;  // a job is active while it has allocations
  std::uint32_t next_job_id = 1;
  std::multimap<WallTime, Event> events;
  WallTime down_until, stalled_until;
  std::map<std::string, std::uint64_t> request_counts;  // by the name of the library call
  MOCK_FIELDS(name, settings, nodes, node_index_by_name, features, gres_names, partitions, reservations, faults, jobs,
              pending_job_ids, active_job_ids, next_job_id, events, down_until, stalled_until, request_counts)

  fs::path state_directory;
  std::map<pid_t, std::uint32_t> job_id_by_supervisor;

  // Does nothing if `delay` is infinite.
  void schedule_event(Seconds delay, const Event& event) {
    if (delay != kInfiniteDuration) events.emplace(get_wall_time() + delay, event);
  }
};

struct Site {
  std::vector<Cluster> clusters;
  bool has_accounting = false;
  MOCK_FIELDS(clusters, has_accounting)
};

}  // namespace mock_slurm
