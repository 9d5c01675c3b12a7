#include "slurm_rt/model/plan.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/baseline.h"

namespace slurm_rt {

Duration Plan::get_case_time_limit(CaseId id) const {
  const auto job_minutes = get_case_shape(id).options.get_number("time").value_or(0);
  return get_case_task(id).spec.time_limit.value_or(job_minutes > 0 ? std::chrono::minutes(job_minutes)
                                                                    : kDefaultTimeLimit);
}

Strings Plan::get_node_names(const NodeIds& ids) const {
  Strings names;
  names.reserve(ids.size());
  for (const NodeId id : ids) names.push_back(nodes.at(id).name);
  return names;
}

NodeIds Plan::find_node_ids(const Strings& names) const {
  NodeIds ids;
  for (const auto& name : names) {
    const auto found = std::ranges::lower_bound(nodes, name, is_host_less, &PlanNode::name);
    if (found != nodes.end() && found->name == name) ids.push_back(found - nodes.begin());
  }
  std::ranges::sort(ids);
  return ids;
}

bool has_peer_metric(const Task& task) {
  return std::ranges::any_of(task.spec.criteria.metrics, [](const Metric& metric) { return metric.peers.has_value(); });
}

}  // namespace slurm_rt
