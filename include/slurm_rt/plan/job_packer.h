#pragma once

// Combines case sequences into jobs. A wide job has one sequence for each of its nodes, all with the same tasks.
// A narrow job has one sequence.

#include <functional>

#include "slurm_rt/plan/pending_case_queue.h"

namespace slurm_rt {

class JobPacker {
 public:
  using Entry = const PendingCaseQueue::Queue::value_type*;
  using Batch = std::vector<Entry>;  // the queue entries of one job
  // Returns whether a task behaves the same in a wide job. Called at most once for each task.
  using EligibilityCheck = std::function<bool(TaskId)>;

  // If `nodes_per_job` is 0, wide jobs have up to 128 nodes, and are used only if more than 16 entries qualify.
  JobPacker(const Plan& plan, unsigned nodes_per_job, EligibilityCheck is_task_eligible);

  // Returns one batch for each job, wide jobs first. Only nodes that satisfy `is_idle` join a wide job.
  std::vector<Batch> pack_entries(const Batch& entries, const std::function<bool(NodeId)>& is_idle);

  // Call when a wide job on `nodes` did not run its cases. Limits their next jobs to a quarter of its width.
  void reduce_job_width(const NodeIds& nodes);
  void disable_wide_jobs(TaskId task_id) { is_eligible_[task_id] = false; }
  // Call when the task failed on every node of a wide job, which the wide job itself may have caused. Returns whether
  // to retry. The task then runs in narrow jobs, until it has failed in one of those and passed in none.
  bool mark_wide_job_failure(TaskId task_id);
  void record_narrow_job_result(TaskId task_id, bool passed);
  // Call when Slurm limits the number of our jobs. Wide jobs are then used for any number of entries.
  void set_submit_limited() { is_submit_limited_ = true; }

 private:
  // What narrow jobs have shown about a task that failed on every node of a wide job.
  enum class WideFailure : std::uint8_t { none, unverified, fails_in_narrow_job, passes_in_narrow_job };

  bool can_run_in_wide_job(const CaseIds& case_ids);

  const Plan& plan_;
  bool is_width_automatic_;
  bool is_submit_limited_ = false;
  EligibilityCheck is_task_eligible_;
  std::vector<std::optional<bool>> is_eligible_;  // by TaskId; null until it is needed
  std::vector<WideFailure> wide_failures_;        // by TaskId
  std::vector<unsigned> max_widths_;              // by NodeId
};

// Returns the GRES that a job gets on the node without requesting them: all of them if the job is exclusive, and
// otherwise none. A step of that job gets only those that it requests.
std::string_view get_implicit_gres(const Plan& plan, const JobShape& shape, NodeId node_id);

}  // namespace slurm_rt
