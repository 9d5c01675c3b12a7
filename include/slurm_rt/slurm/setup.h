#pragma once

// A site's Slurm configuration, as the controller and the client library report it.

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// The paths of the loaded libslurm and of the slurm.conf that it read.
struct LibslurmPaths {
  std::string library;
  std::string slurm_conf;
};

// The result of one attempt to reach the controller.
struct PingResult {
  // With `no_response`, the connection succeeded.
  enum class Error : std::uint8_t { none, unreachable, authentication, version_mismatch, no_response };
  Error error = Error::none;
  std::string message;
};

// The controller's own settings, which need not be those of this machine's slurm.conf.
struct SlurmSettings {
  std::string cluster;
  std::string release;
  std::string auth_type;
  std::uint32_t slurm_user_id = 0;
  bool has_slurmdbd = false;
  bool enforces_limits = false;
  std::uint32_t max_job_count = 0;
  std::uint32_t min_job_age_seconds = 0;
  bool has_rate_limit = false;  // rl_enable
  std::string cli_filters;
  Strings prologs;
  Strings epilogs;
  Strings controller_scripts;  // PrologSlurmctld and EpilogSlurmctld
  std::string health_program;
  unsigned health_interval_seconds = 0;
  bool checks_idle_nodes = false;        // including drained nodes
  unsigned unkillable_step_seconds = 0;  // from a job's end until Slurm drains a node that still has a step
  bool undrains_on_suspend = false;      // powering a node off clears its drain

  // Returns the node limit of a step, or 0 for none. With 7 or more nodes, completion is reported through a tree, which
  // waits up to 75 s for a node that never started its task.
  [[nodiscard]] std::uint32_t get_max_step_node_count() const { return unkillable_step_seconds < 80 ? 6 : 0; }
};

// This user's privileges and submit limits in the accounting database.
struct AccountLimits {
  bool is_administrator = false;
  Strings submit_limits;  // "MaxSubmitJobs=20 in account ops"
};

}  // namespace slurm_rt
