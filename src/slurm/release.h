#pragma once

// Everything that differs between Slurm releases, from 22.05 to 26.05.

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>
#include <slurm/slurmdb.h>

#include <cerrno>
#include <cstdint>
#include <string_view>

#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#if !SLURM_SINCE(22, 5)
#error "slurm-rt needs Slurm 22.05 or later"
#endif

// A span of the scripts that slurm.conf gives for a prolog or epilog. One of them may be null.
#if SLURM_SINCE(24, 5)
#define SLURM_GET_SCRIPTS(conf, member) std::span((conf).member, (conf).member##_cnt)
#else
#define SLURM_GET_SCRIPTS(conf, member) std::span(&(conf).member, 1)
#endif

namespace slurm_rt::release {

#if SLURM_SINCE(24, 5)
inline constexpr std::uint32_t kNodeBlocked = NODE_STATE_BLOCKED;
#else
inline constexpr std::uint32_t kNodeBlocked = 0;
#endif

// The prefix that sbatch gives each GRES.
inline constexpr std::string_view kGresPrefix = SLURM_SINCE(23, 11) ? "gres/" : "gres:";

// How sbatch repeats --cpus-per-task in tres_per_task; empty if it does not.
inline constexpr std::string_view kCpusPerTaskTresPrefix = SLURM_SINCE(24, 5)    ? "cpu="
                                                           : SLURM_SINCE(23, 11) ? "cpu:"
                                                                                 : "";
inline constexpr char kTresPerTaskCountSeparator = SLURM_SINCE(24, 5) ? '=' : ':';

// Whether sbatch tells MPI launchers to pass --external-launcher, and exports SLURM_TRES_PER_TASK.
inline constexpr bool kSetsExternalLauncher = SLURM_SINCE(23, 11);
inline constexpr bool kExportsTresPerTask = SLURM_SINCE(23, 11);

// Whether an exclusive job with more tasks than CPUs stays pending, even with --overcommit.
inline constexpr bool kCountsTasksOfWholeNodes = SLURM_SINCE(23, 2);

// slurm_init_job_desc_msg leaves some later fields at zero, which is a valid setting: it would override the site's
// OOMKillStep.
inline void init_job_descriptor(job_desc_msg_t& job) {
  slurm_init_job_desc_msg(&job);
#if SLURM_SINCE(24, 5)
  job.resv_port_cnt = job.segment_size = NO_VAL16;
#endif
#if SLURM_SINCE(24, 11)
  job.oom_kill_step = NO_VAL16;
#endif
}

inline std::uint32_t get_job_id(const submit_response_msg_t& reply) {
#if SLURM_SINCE(25, 11)
  return reply.step_id.job_id;
#else
  return reply.job_id;
#endif
}

// Returns SuspendExcStates, which may be null.
inline const char* get_suspend_excluded_states([[maybe_unused]] const slurm_conf_t& conf) {
#if SLURM_SINCE(23, 2)
  return conf.suspend_exc_states;
#else
  return nullptr;
#endif
}

// Returns whether sbatch would wait and submit again after the error `code`.
inline bool is_transient_submit_error(int code) {
#if SLURM_SINCE(26, 5)
  if (code == ESLURM_MAX_JOB_COUNT) return true;
#else
  if (code == ESLURM_ERROR_ON_DESC_TO_RECORD_COPY) return true;
#endif
  return code == EAGAIN || code == ESLURM_NODES_BUSY || code == ESLURM_PORTS_BUSY;
}

// Loads all steps of a job.
inline int get_job_steps(std::uint32_t job_id, job_step_info_response_msg_t** reply) {
#if SLURM_SINCE(25, 11)
  slurm_step_id_t id{};
  id.job_id = job_id;
  id.step_id = NO_VAL;
  id.step_het_comp = NO_VAL;
  return slurm_get_job_steps(&id, reply, SHOW_ALL | SHOW_LOCAL);
#else
  return slurm_get_job_steps(0, job_id, NO_VAL, reply, SHOW_ALL | SHOW_LOCAL);
#endif
}

// The protocol version of the packed step usage that api_steps.cpp parses; 0 for a release that is not verified.
inline constexpr std::uint16_t kUsageProtocol = SLURM_SINCE(26, 6)    ? 0
                                                : SLURM_SINCE(26, 5)  ? 45 << 8
                                                : SLURM_SINCE(25, 11) ? 44 << 8
                                                : SLURM_SINCE(25, 5)  ? 43 << 8
                                                : SLURM_SINCE(24, 11) ? 42 << 8
                                                : SLURM_SINCE(24, 5)  ? 41 << 8
                                                : SLURM_SINCE(23, 11) ? 40 << 8
                                                : SLURM_SINCE(23, 2)  ? 39 << 8
                                                                      : 38 << 8;

}  // namespace slurm_rt::release
