#pragma once

// Converts the end state of a job into attempts for the cases of one of its sequences.

#include "slurm_rt/model/job_script_exit_status.h"
#include "slurm_rt/model/outcome.h"
#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt {

// The maximum number of times that a case is resubmitted after its job was lost.
inline constexpr unsigned kMaxResubmitCount = 2;

// The facts about one case sequence after its job has ended.
struct JobEndState {
  std::size_t case_count = 0;
  bool is_multi_node = false;
  std::optional<SlurmJob> job;  // null if Slurm no longer lists it
  bool was_seen_running = false;
  bool is_cancel_requested = false;
  bool script_started = false;
  std::vector<Attempt> recorded_attempts;  // for the first cases, evaluated from their records
  bool next_case_started = false;          // the case after the last recorded one
  bool script_aborted = false;             // at the last recorded case, which was unkillable or lost its output
  bool is_writable_by_client = false;      // slurm-rt could create the record file that the script did not
  NodeIds dead_nodes;                      // down or not responding
  NodeIds drained_nodes;                   // drained since the job was submitted
  std::string node_state_text;             // the Slurm state and reason of the first dead or drained node
  unsigned resubmit_count = 0;             // of the first case of the sequence
  std::string run_dir;

  // For a wide job:
  bool is_wide_job = false;
  bool finished_while_running = false;  // the sequence finished while the job was still seen running
  bool stopped_alone = false;           // it started and did not finish, although nothing stopped the others
  bool has_failed_node = false;         // some node of the job is dead or could not launch it
};

struct JobEndResult {
  std::vector<Attempt> attempts;  // for the first cases; the others are resubmitted
  bool is_job_lost = false;       // the job produced no result, for no known reason; increments resubmit_count
  bool retry_last_case = false;   // the last attempt counts against the node, but is not final
};

// Returns whether `node_state_text` contains a drain reason that Slurm or a health check in the prolog sets when a job
// cannot launch.
bool is_launch_failure(const std::string& node_state_text);

// A node fails only if it died during the job or could not launch it. An action of Slurm or of another user, such as a
// preemption or a cancel, is never attributed to the node.
JobEndResult classify_job_end(JobEndState state);

}  // namespace slurm_rt
