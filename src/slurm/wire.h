#pragma once

// Serializes the values that pass to and from the libslurm worker. It is the same binary, so the format has no version.

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/slurm_job.h"
#include "slurm_rt/slurm/setup.h"

// A structured binding must name every member, so a member that is added but not listed here fails to compile.
#define SLURM_RT_SERIALIZE(Type, ...)             \
  template <class Archive>                        \
  void serialize(Archive& archive, Type& value) { \
    auto& [__VA_ARGS__] = value;                  \
    archive(__VA_ARGS__);                         \
  }

namespace slurm_rt {

SLURM_RT_SERIALIZE(ClusterAddress, name, slurm_conf)
SLURM_RT_SERIALIZE(NodeState, base, flags)
SLURM_RT_SERIALIZE(NodeType, cpus, sockets, cores, memory_mib, gres, features, arch)
SLURM_RT_SERIALIZE(Node, name, state, reason, type_index, boot_time)
SLURM_RT_SERIALIZE(NodeList, nodes, node_types, available_features, controller_time)
SLURM_RT_SERIALIZE(Partition, name, nodes, closed_state, is_default, max_minutes, max_nodes)
SLURM_RT_SERIALIZE(Reservation, name, nodes, partition, start, end, maintenance, overlap, whole_nodes)
SLURM_RT_SERIALIZE(JobOptions, values, constraints, nodelists, excludes)
SLURM_RT_SERIALIZE(JobRequest, options, script, work_dir, environment, copy_environment)
SLURM_RT_SERIALIZE(SubmitReply, status, job_id, message)
SLURM_RT_SERIALIZE(SlurmJob, id, name, comment, partition, nodes, state, completing, requeued, was_interrupted, held,
                   is_unschedulable, reason, exit_status, start_time, end_time)
SLURM_RT_SERIALIZE(LibslurmPaths, library, slurm_conf)
SLURM_RT_SERIALIZE(PingResult, error, message)
SLURM_RT_SERIALIZE(SlurmSettings, cluster, release, auth_type, slurm_user_id, has_slurmdbd, enforces_limits,
                   max_job_count, min_job_age_seconds, has_rate_limit, cli_filters, prologs, epilogs,
                   controller_scripts, health_program, health_interval_seconds, checks_idle_nodes,
                   unkillable_step_seconds, undrains_on_suspend)
SLURM_RT_SERIALIZE(AccountLimits, is_administrator, submit_limits)
SLURM_RT_SERIALIZE(StepUsage, job_id, step, node, tasks, cpu_seconds, rss_bytes)

}  // namespace slurm_rt
