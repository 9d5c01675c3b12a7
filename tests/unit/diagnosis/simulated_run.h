#pragma once

// A test fixture that executes a run in memory, with no jobs.

#include <algorithm>
#include <numeric>

#include "slurm_rt/diagnosis/rounds.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/geometry.h"

namespace slurm_rt {

// A run of the test "t" on the nodes n0, n1, ..., which all have one node type.
struct SimulatedRun {
  using AttemptFunction = std::function<Attempt(const NodeIds&)>;

  RunState run;
  ClusterState& cluster;
  ClusterResults results;

  explicit SimulatedRun(unsigned node_count, unsigned group_size = 1, std::vector<Metric> metrics = {})
      : cluster(run.clusters.emplace_back()) {
    NodeIds node_ids(node_count);
    std::ranges::iota(node_ids, 0);
    Plan& plan = cluster.plan;
    plan = {.node_types = {{}, {.cpus = 2}}, .shapes = {{}}, .tasks = {{.name = "t"}}};
    plan.tasks[0].spec.criteria.metrics = std::move(metrics);
    for (const NodeId id : node_ids) plan.nodes.push_back({.name = "n" + std::to_string(id)});
    for (auto& nodes : cover_with_groups(node_ids, group_size)) plan.cases.push_back({.nodes = std::move(nodes)});
    cluster.cases.resize(plan.cases.size());
  }

  // Decides each open case with `run_case` until no round follows. Returns the number of rounds, including the first.
  unsigned run_rounds(const AttemptFunction& run_case) {
    for (unsigned round_count = 1;; ++round_count) {
      Outcomes outcomes;
      for (CaseId id = 0; id < cluster.cases.size(); ++id) {
        if (!cluster.cases[id].is_decided) outcomes.push_back({id, run_case(cluster.plan.cases[id].nodes)});
      }
      run.apply_event(CasesDecided{.outcomes = std::move(outcomes)});
      results = compute_cluster_results(cluster);
      auto round = plan_next_round(cluster, results, run.info.settings, [](NodeId) { return Readiness::now; });
      if (!round) return round_count;
      run.apply_event(std::move(*round));
    }
  }

  [[nodiscard]] NodeIds get_nodes(Verdict verdict) const {
    NodeIds nodes;
    for (NodeId id = 0; id < results.nodes.size(); ++id) {
      if (results.nodes[id].verdict == verdict) nodes.push_back(id);
    }
    return nodes;
  }
};

inline Attempt make_failure_if(bool fails) {
  return fails ? Attempt{.status = Status::fail, .reason = "broken"} : Attempt{.status = Status::pass};
}

inline Attempt make_measured_attempt(double value) {
  return {.status = Status::pass, .metrics = {{.name = "m", .value = value, .unit = "GB/s"}}};
}

inline Metric make_peers_metric(Metric::Better better = Metric::Better::higher) {
  return {.name = "m", .unit = "GB/s", .better = better, .peers = 0.1};
}

inline bool has_node(const NodeIds& nodes, NodeId node) {
  return std::ranges::contains(nodes, node);
}

}  // namespace slurm_rt
