#include "plan_builder.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/plan/selection.h"

namespace slurm_rt {

PlanBuilder::PlanBuilder(const ClusterSnapshot& cluster)
    : result_{.plan = {.address = cluster.address, .cluster = cluster.name, .node_types = cluster.node_types}} {
  result_.plan.nodes.reserve(cluster.nodes.size());
  for (const Node& node : cluster.nodes) {
    result_.plan.nodes.push_back(
        {.name = node.name, .type_index = node.type_index, .is_busy = !is_awake_and_idle(node.state)});
  }
}

TaskId PlanBuilder::add_task(Task task, const JobShape& shape) {
  std::vector<JobShape>& shapes = result_.plan.shapes;
  task.shape_index = std::ranges::find(shapes, shape) - shapes.begin();
  if (task.shape_index == shapes.size()) shapes.push_back(shape);
  result_.plan.tasks.push_back(std::move(task));
  return result_.plan.tasks.size() - 1;
}

TaskId PlanBuilder::add_placeholder_task(const Variant& variant, const std::string& site_partition) {
  return add_task({.name = variant.name, .parameters = variant.parameters}, {.site_partition = site_partition});
}

CaseId PlanBuilder::add_case(Case new_case) {
  std::vector<Case>& cases = result_.plan.cases;
  if (cases.size() >= kMaxCases) throw UsageError("the run has over {} cases; select fewer tests or nodes", kMaxCases);
  cases.push_back(std::move(new_case));
  return cases.size() - 1;
}

CaseId PlanBuilder::add_decided_case(TaskId task_id, NodeIds nodes, Attempt attempt) {
  const CaseId case_id = add_case({.task_id = task_id, .nodes = std::move(nodes)});
  result_.decided_outcomes.push_back({.case_id = case_id, .attempt = std::move(attempt)});
  return case_id;
}

ClusterPlanned PlanBuilder::finish(const std::function<Exclusion(NodeId)>& get_exclusion) && {
  Plan& plan = result_.plan;
  std::vector<bool> has_test_case(plan.nodes.size());
  for (const Case& planned_case : plan.cases) {
    if (plan.tasks[planned_case.task_id].role != Task::Role::test) continue;
    for (const NodeId id : planned_case.nodes) has_test_case[id] = true;
  }
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (!has_test_case[id]) plan.nodes[id].set_exclusion(get_exclusion(id));
  }
  return std::move(result_);
}

}  // namespace slurm_rt
