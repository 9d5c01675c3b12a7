#pragma once

// A small cluster and a plan request, for tests of the planner.

#include <fmt/format.h>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/plan/planner.h"

namespace slurm_rt {

struct PlannerFixture {
  // n1 to n12 are idle, have 4 CPUs, and are in the default partition "batch". Type 1 has 16 CPUs and a GPU.
  PlannerFixture() {
    cluster.name = "alpha";
    cluster.node_types = {{.cpus = 4, .cores = 4}, {.cpus = 16, .cores = 16, .gres = "gpu:1"}};
    for (int i = 1; i <= 12; ++i)
      cluster.nodes.push_back({.name = fmt::format("n{}", i), .state = {NodeState::Base::idle}});
    cluster.partitions = {{.name = "batch", .nodes = "n[1-12]", .is_default = true}};
  }

  // `options` are sbatch options, such as "nodes=2".
  Variant& add_test(const std::string& name, const Strings& options = {}, Test test = {}) {
    test.job.options.add_arguments(options);
    request.variants.push_back({.name = name, .resolve = [test](const NodeContext&) { return test; }});
    return request.variants.back();
  }

  void drain_node(const std::string& name, const std::string& reason) {
    Node& node = cluster.nodes[cluster.find_node_ids({name}).at(0)];
    node.state.flags |= NodeState::drain;
    node.reason = reason;
  }

  [[nodiscard]] ClusterPlanned make_plan() const { return plan_cluster(request, target, cluster, {&cluster}); }

  ClusterSnapshot cluster;
  ClusterTarget target{.partitions = std::vector<SitePartition>(1)};
  PlanRequest request{.distribute = StateFilter("all")};
};

// Returns "LABEL@HOSTLIST" for each case, followed by "=CODE" if it is decided, separated by spaces.
inline std::string format_planned_cases(const ClusterPlanned& planned) {
  const Plan& plan = planned.plan;
  Strings cases;
  for (CaseId id = 0; id < plan.cases.size(); ++id)
    cases.push_back(plan.get_case_task(id).get_label() + "@" +
                    compress_hosts(plan.get_node_names(plan.cases[id].nodes)));
  for (const Outcome& outcome : planned.decided_outcomes)
    cases.at(outcome.case_id) += fmt::format("={}", to_string(outcome.attempt.error_code));
  return join(cases, " ");
}

}  // namespace slurm_rt
