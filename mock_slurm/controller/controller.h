// The functions of the simulated slurmctld, grouped by source file. A function with a Caller parameter is the handler
// of a call (see dispatch.cpp). Functions throw SlurmError where Slurm would reject the request.
#pragma once

#include "controller/state.h"

namespace mock_slurm {

struct Caller {
  uid_t uid = 0;
  bool is_admin = true;

  void require_admin() const {
    if (!is_admin) throw SlurmError{ESLURM_USER_ID_MISSING};
  }
};

// cluster_file.cpp
Site read_cluster_file(const fs::path& file);  // throws UsageError

// requirements.cpp
bool meets_constraint(const Cluster& cluster, const NodeInfo& node, std::string_view constraint);
GresCounts parse_node_gres(std::string_view text);  // throws UsageError
GresCounts compute_gres_per_node(const Cluster& cluster, const Job& job);
// Returns whether `node` has `requested` in addition to `used`.
bool has_gres(const Node& node, const GresCounts& requested, const GresCounts& used = {});

// nodes.cpp
std::vector<NodeIndex> find_nodes(const Cluster& cluster, const std::string& hostlist);
std::string format_node_list(const Cluster& cluster, const std::vector<NodeIndex>& nodes);
std::string format_node_list(const Cluster& cluster, const std::vector<NodeAllocation>& allocations);
bool accepts_jobs(const Node& node);
void drain_node(Node& node, const std::string& reason, uid_t reason_uid = 0);
void undrain_node(Cluster& cluster, NodeIndex index);
// With an empty `reason`, a node that is out of service keeps its reason, and any other gets "Not responding".
void set_node_down(Cluster& cluster, NodeIndex index, const std::string& reason);
// Kills the node's processes. The states of the node and its jobs do not change until `slurmd_timeout` has passed.
void power_off_node(Cluster& cluster, NodeIndex index);
void boot_node(Node& node);
std::vector<NodeInfo> load_nodes(Cluster& cluster, Caller caller, const NodeQuery& query);
std::vector<PartitionInfo> load_partitions(Cluster& cluster, Caller caller, const std::uint16_t& show_flags);
EmptyMessage update_node(Cluster& cluster, Caller caller, const NodeUpdate& update);

// reservations.cpp
const Reservation* find_reservation(const Cluster& cluster, const std::string& name);
// Returns the reservation of `spec`. Throws if it does not exist, has ended, or does not permit the user or account.
const Reservation& get_usable_reservation(const Cluster& cluster, const JobSpec& spec);
// Returns whether another reservation excludes `job` from the node at any time within the job's time limit from `now`.
bool is_reserved_for_others(const Cluster& cluster, const Job& job, NodeIndex index, WallTime now);
std::uint32_t get_reservation_state_flags(const Cluster& cluster, NodeIndex index, WallTime now);
// Sets the hostlist of `reservation`, adds it, and schedules a scheduler pass at its start and at its end.
void add_reservation(Cluster& cluster, Reservation reservation);
std::vector<ReservationInfo> load_reservations(Cluster& cluster, Caller caller, const EmptyMessage& request);
std::string create_reservation(Cluster& cluster, Caller caller, const ReservationInfo& request);
EmptyMessage delete_reservation(Cluster& cluster, Caller caller, const std::string& name);

// admission.cpp
// An empty `name` selects the default partition.
const Partition& get_partition(const Cluster& cluster, const std::string& name);
SubmitResult submit_job(Cluster& cluster, Caller caller, const JobSpec& spec);
WillRunResult estimate_job_start(Cluster& cluster, Caller caller, const JobSpec& spec);

// scheduler.cpp
int compute_required_cpus(const Job& job, const Node& node, int task_count);
// Returns the allocations that `job` could start with now. If there are none, sets the job's pending reason.
// `claimed_nodes` accumulates the required nodes of pending jobs, in queue order.
std::vector<NodeAllocation> find_available_nodes(const Cluster& cluster, Job& job, std::set<NodeIndex>& claimed_nodes);
void schedule_jobs(Cluster& cluster);

// launch.cpp
void launch_script(Cluster& cluster, Job& job);
fs::path get_script_path(const Cluster& cluster, const Job& job);

// jobs.cpp
Job& get_job(Cluster& cluster, std::uint32_t job_id);
void start_job(Cluster& cluster, Job& job, std::vector<NodeAllocation> allocations);
void end_job(Cluster& cluster, Job& job, std::uint32_t state, std::uint32_t reason = WAIT_NO_REASON);
void requeue_job(Cluster& cluster, Job& job, Seconds delay);
void handle_node_failure(Cluster& cluster, Job& job, NodeIndex index);
void handle_script_exit(Cluster& cluster, Job& job, int wait_status);
std::vector<JobInfo> load_jobs(Cluster& cluster, Caller caller, const std::uint32_t& uid);  // NO_VAL for all users
EmptyMessage cancel_job(Cluster& cluster, Caller caller, const std::uint32_t& job_id);

// steps.cpp
void kill_tasks_on_powered_off_nodes(const Cluster& cluster, Job& job);
StepAllocation create_step(Cluster& cluster, Caller caller, const std::uint32_t& job_id);
EmptyMessage start_step(Cluster& cluster, Caller caller, const StepInfo& step);
std::vector<StepInfo> load_steps(Cluster& cluster, Caller caller, const StepId& query);
std::vector<StepUsage> load_step_usage(Cluster& cluster, Caller caller, const StepId& query);

// faults.cpp
// Returns the types of the faults that this call triggered.
std::set<EventType> inject_call_faults(Cluster& cluster, const std::string& call_name);
void inject_job_faults(Cluster& cluster, Job& job);
void process_due_events(Cluster& cluster);
EmptyMessage apply_control_command(Cluster& cluster, Caller caller, const ControlCommand& command);

// dispatch.cpp
Reply dispatch_request(Cluster& cluster, Caller caller, const Request& request);
Strings get_library_call_names();

// server.cpp
// Starts the controller as a daemon, unless one is running.
void start_controller();

}  // namespace mock_slurm
