#include "baselines.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/diagnosis/outlier_detector.h"
#include "slurm_rt/diagnosis/run_results.h"

namespace slurm_rt {
namespace {

std::vector<PeerBaseline> load_peer_baselines(const std::string& directory, const Plan& plan) {
  for (const auto& cluster : read_journal(RunDirectory(directory)).clusters) {
    if (cluster.plan.cluster == plan.cluster) return compute_cluster_results(cluster).baselines;
  }
  return {};
}

// Returns the nodes on which each task with a `history` metric may run.
std::map<TaskId, std::set<NodeId>> find_history_nodes(const Plan& plan) {
  std::map<TaskId, std::set<NodeId>> nodes;
  for (CaseId id = 0; id < plan.cases.size(); ++id) {
    const auto& metrics = plan.get_case_task(id).spec.criteria.metrics;
    if (std::ranges::none_of(metrics, [](const Metric& metric) { return metric.history.has_value(); })) continue;
    const Case& test_case = plan.cases[id];
    const NodeIds& candidates = test_case.nodes.empty() ? plan.get_case_shape(id).candidates : test_case.nodes;
    nodes[test_case.task_id].insert(candidates.begin(), candidates.end());
  }
  return nodes;
}

void add_history_baselines(const RunInfo& info, const Plan& plan, TaskId id, const std::set<NodeId>& nodes,
                           const HistoryLookup& history_lookup, Baselines& baselines) {
  const Task& task = plan.tasks[id];
  for (const Metric& metric : task.spec.criteria.metrics) {
    if (!metric.history) continue;
    const auto values_by_node =
        history_lookup(info, plan, id, {plan.cluster, task.get_label(), metric.name, metric.unit}, kMaxHistoryRunCount);
    for (const NodeId node : nodes) {
      const auto values = values_by_node.find(plan.nodes[node].name);
      if (values != values_by_node.end() && values->second.size() >= kMinHistoryRunCount)
        baselines.history.push_back({id, node, metric.name, compute_baseline(values->second)});
    }
  }
}

}  // namespace

std::optional<Baselines> load_baselines(const RunInfo& info, const Plan& plan, const HistoryLookup& history_lookup) {
  const bool needs_peer_baselines = !info.rerun_of.empty() && std::ranges::any_of(plan.tasks, has_peer_metric);
  const auto history_nodes = history_lookup ? find_history_nodes(plan) : std::map<TaskId, std::set<NodeId>>();
  if (!needs_peer_baselines && history_nodes.empty()) return std::nullopt;
  Baselines baselines;
  try {
    if (needs_peer_baselines) baselines.peers = load_peer_baselines(info.rerun_of, plan);
    for (const auto& [task, nodes] : history_nodes)
      add_history_baselines(info, plan, task, nodes, history_lookup, baselines);
  } catch (const Error& error) {
    baselines.error_message = fmt::format("earlier results could not be read: {}", error.what());
  }
  return baselines;
}

}  // namespace slurm_rt
