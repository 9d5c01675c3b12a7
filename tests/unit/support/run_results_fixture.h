#pragma once

// A finished run whose results the test states directly, for tests of the reports and the history.

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

struct RunResultsFixture {
  // The cluster "alpha" has the nodes n1, n2 and n3, whose verdict is `fail`.
  RunResultsFixture() {
    run.info.id = "run";
    run.clusters.push_back(
        {.plan = {.cluster = "alpha", .nodes = {{.name = "n1"}, {.name = "n2"}, {.name = "n3"}}, .shapes = {{}}}});
    results.clusters.push_back({.nodes = std::vector<NodeResult>(3, {.verdict = Verdict::fail})});
  }
  RunResultsFixture(const RunResultsFixture&) = delete;

  // Adds a case, and its test if that is new. The result is valid until the next call.
  CaseResult& add_case(const std::string& test, const NodeIds& nodes, Status status, const std::string& reason = "") {
    ClusterState& cluster = run.clusters[0];
    std::vector<Task>& tasks = cluster.plan.tasks;
    if (tasks.empty() || tasks.back().name != test) tasks.push_back({.name = test});
    cluster.plan.cases.push_back({.task_id = static_cast<TaskId>(tasks.size() - 1), .nodes = nodes});
    // Moving a CaseState does not move its attempts, so `deciding_attempt` stays valid.
    cluster.cases.push_back({.attempts = {{.status = status, .reason = reason}}, .is_decided = true});
    results.clusters[0].cases.push_back(
        {.status = status, .reason = reason, .deciding_attempt = cluster.cases.back().attempts.data()});
    return results.clusters[0].cases.back();
  }

  // Adds a case of the test "speed" that measured the metric "rate", for which higher is better.
  void add_rate(NodeId node, double value, Status status = Status::pass) {
    add_case("speed", {node}, status);
    ClusterState& cluster = run.clusters[0];
    cluster.plan.tasks.back().spec.criteria.metrics = {{.name = "rate", .better = Metric::Better::higher}};
    cluster.cases.back().attempts[0].metrics = {{.name = "rate", .value = value, .unit = "MB/s"}};
  }

  RunState run;
  RunResults results;
};

}  // namespace slurm_rt
