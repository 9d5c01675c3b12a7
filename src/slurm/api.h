#pragma once

// The functions that run in the worker process and call libslurm. Controller and LibslurmController document them.
// Parameters are const references, from which the dispatcher deduces the types to deserialize.

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/slurm_job.h"
#include "slurm_rt/slurm/setup.h"

namespace slurm_rt::api {

void initialize_library(const ClusterAddress& address, const bool& is_mock);
void select_cluster(const std::string& name);
Strings load_cluster_names();

// Checks that a controller responds, and returns its cluster's name.
std::string load_cluster_name();

LibslurmPaths get_libslurm_paths();
PingResult ping_controller();
SlurmSettings load_settings();
AccountLimits load_account_limits(const JobOptions& options);

NodeList load_nodes();
NodeList load_node(const std::string& name);
std::vector<Partition> load_partitions();
std::vector<Reservation> load_reservations();
void drain_node(const std::string& node, const std::string& reason);
void undrain_node(const std::string& node);
void create_reservation(const std::string& name, const Strings& nodes, const std::string& user);
bool try_delete_reservation(const std::string& name);

SubmitReply submit_job(const JobRequest& request);
std::int64_t estimate_start_time(const JobRequest& request);
std::vector<SlurmJob> load_jobs();
void cancel_job(const std::uint32_t& job_id);
std::vector<StepUsage> load_step_usage(const std::uint32_t& job_id);

}  // namespace slurm_rt::api
