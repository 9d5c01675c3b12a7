#pragma once

// The job types that the Controller interface exchanges with Slurm.

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/model/job_options.h"

namespace slurm_rt {

// A batch job to submit.
struct JobRequest {
  JobOptions options;  // "nodes" is set; at most one constraint, nodelist and exclude list
  std::string script;
  std::string work_dir;
  Environment environment;
  bool copy_environment = false;  // also passes each variable as SLURM_RT_COPY_NAME, which the node does not modify
};

struct SubmitReply {
  enum class Status : std::uint8_t {
    accepted,
    refused,
    retry_later,  // the queue is full, or the controller was not reached
    over_limit,   // the user, account or QOS has reached its job limit
    unknown,      // the reply was lost, and the job may exist
  };
  Status status = Status::unknown;
  std::uint32_t job_id = 0;
  std::string message;
};

// A job, as Slurm reports it.
struct SlurmJob {
  enum class State : std::uint8_t {
    pending,
    running,
    suspended,
    completed,
    cancelled,
    failed,
    timeout,
    node_fail,
    preempted,
    boot_fail,
    deadline,
    out_of_memory,
  };

  std::uint32_t id = 0;
  std::string name;
  std::string comment;
  std::string partition;
  std::string nodes;
  State state = State::pending;
  bool completing = false;
  bool requeued = false;
  bool was_interrupted = false;  // preempted or suspended, at any time
  bool held = false;
  bool is_unschedulable = false;  // pending for a reason that does not clear by itself
  std::string reason;
  int exit_status = 0;  // in shell convention: 128 + N for signal N
  std::int64_t start_time = 0;
  std::int64_t end_time = 0;

  [[nodiscard]] bool has_ended() const { return state >= State::completed; }
  static std::string_view get_state_name(State state);
};

// The resource usage of one running step on one node. A value that Slurm does not report is std::nullopt.
struct StepUsage {
  std::uint32_t job_id = 0;
  std::string step;
  std::string node;
  std::optional<unsigned> tasks;
  std::optional<double> cpu_seconds;
  std::optional<std::uint64_t> rss_bytes;
};

}  // namespace slurm_rt
