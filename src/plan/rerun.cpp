#include "slurm_rt/plan/rerun.h"

#include <algorithm>

namespace slurm_rt {

RerunSelection select_rerun_cases(const RunState& run, const RunResults& results) {
  RerunSelection selection;
  for (std::size_t cluster_index = 0; cluster_index < run.clusters.size(); ++cluster_index) {
    const ClusterState& cluster = run.clusters[cluster_index];
    NodesByLabel& nodes_by_label = selection[cluster.plan.cluster];
    std::vector<bool> needs_rerun(cluster.cases.size());
    for (CaseId id = 0; id < needs_rerun.size(); ++id) {
      const CaseResult& result = results.clusters[cluster_index].cases[id];
      const Status status = result.status;
      const bool reruns_dependency = std::ranges::any_of(
          cluster.plan.cases[id].dependencies, [&](CaseId dependency) -> bool { return needs_rerun[dependency]; });
      needs_rerun[id] = status == Status::fail || status == Status::error || status == Status::untested ||
                        result.is_inconclusive || (status == Status::skip && reruns_dependency);
      const Task& task = cluster.plan.get_case_task(id);
      if (!needs_rerun[id] || task.role != Task::Role::test) continue;
      Strings& node_names = nodes_by_label[task.get_label()];
      for (const NodeId node_id : cluster.get_case_nodes(id)) node_names.push_back(cluster.plan.nodes.at(node_id).name);
    }
  }
  return selection;
}

}  // namespace slurm_rt
