#pragma once

// Accumulates the tasks and cases of a plan, and stores each distinct job shape once.

#include "slurm_rt/plan/planner.h"

namespace slurm_rt {

class PlanBuilder {
 public:
  explicit PlanBuilder(const ClusterSnapshot& cluster);

  TaskId add_task(Task task, const JobShape& shape);
  // Adds a task with nothing to execute, for cases of `variant` that are all decided during planning.
  TaskId add_placeholder_task(const Variant& variant, const std::string& site_partition);
  // Throws UsageError if the plan already has kMaxCases cases.
  CaseId add_case(Case new_case);
  // Adds a case that needs no job, because `attempt` is its result.
  CaseId add_decided_case(TaskId task_id, NodeIds nodes, Attempt attempt);

  [[nodiscard]] const Plan& get_plan() const { return result_.plan; }

  // Returns the plan. `get_exclusion` gives the reason for each node that has no test case.
  ClusterPlanned finish(const std::function<Exclusion(NodeId)>& get_exclusion) &&;

 private:
  ClusterPlanned result_;
};

}  // namespace slurm_rt
