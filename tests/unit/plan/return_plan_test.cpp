#include "slurm_rt/plan/return_plan.h"

#include <doctest/doctest.h>

#include "planner_fixture.h"

namespace slurm_rt {
namespace {

struct ReturnPlanFixture : PlannerFixture {
  [[nodiscard]] ClusterPlanned make_return_plan() const { return plan_return(request, target, cluster, {&cluster}); }
};

TEST_CASE_FIXTURE(ReturnPlanFixture, "a return plan contains only the nodes that its tests drained") {
  drain_node("n2", "slurm-rt:test:a: failed");
  drain_node("n3", "slurm-rt:test:other: failed");
  drain_node("n4", "slurm-rt:test:a (held): failed");
  drain_node("n5", "bad fan");
  add_test("a");
  const ClusterPlanned planned = make_return_plan();
  CHECK(format_planned_cases(planned) == "a@n2");
  CHECK(planned.plan.return_batch.nodes == Strings{"n2"});
  REQUIRE(planned.plan.return_batch.candidates.size() == 1);
  CHECK(planned.plan.return_batch.candidates[0].reason == "slurm-rt:test:a: failed");
  CHECK(planned.plan.nodes[0].exclusion_code == ExclusionCode::not_drained);
  CHECK(planned.plan.nodes[4].exclusion_code == ExclusionCode::drain_not_owned);
}

TEST_CASE_FIXTURE(ReturnPlanFixture, "a return plan for a peers metric adds seven idle nodes of the same type") {
  drain_node("n12", "slurm-rt:test:a: failed");
  cluster.nodes[0].state.base = NodeState::Base::allocated;
  cluster.nodes[1].type_index = 1;
  add_test("a", {}, {.spec = {.criteria = {.metrics = {{.name = "rate", .peers = 0.1}}}}});
  CHECK(compress_hosts(make_return_plan().plan.return_batch.nodes) == "n[3-9,12]");
}

TEST_CASE_FIXTURE(ReturnPlanFixture, "a return plan for a multi-node test adds one group of partners") {
  drain_node("n6", "slurm-rt:test:a: in groups of 2: failed");
  add_test("a", {"nodes=2"});
  CHECK(format_planned_cases(make_return_plan()) == "a@n[1-2] a@n[5-6]");
}

TEST_CASE_FIXTURE(ReturnPlanFixture, "a node is no return candidate if the test that drained it cannot run on it") {
  drain_node("n2", "slurm-rt:test:a: failed");
  add_test("a", {"cpus-per-task=8"});
  add_test("b");
  const ClusterPlanned planned = make_return_plan();
  CHECK(format_planned_cases(planned) == "a@n2=all_nodes_too_small");
  CHECK(planned.plan.return_batch.candidates.empty());
  CHECK(planned.plan.return_batch.nodes.empty());
}

TEST_CASE_FIXTURE(ReturnPlanFixture, "a return plan keeps the build of its test, and renumbers the dependency") {
  drain_node("n5", "slurm-rt:test:b: failed");
  add_test("a");
  add_test("b", {}, {.builds = {{.name = "make"}}});
  const ClusterPlanned planned = make_return_plan();
  CHECK(format_planned_cases(planned) == "a@n5 make@ b@n5");
  CHECK(planned.plan.cases.at(2).dependencies == CaseIds{1});
}

TEST_CASE_FIXTURE(ReturnPlanFixture, "assign_reservation adds the reservation to jobs on the reserved nodes") {
  drain_node("n2", "slurm-rt:test:a: failed");
  add_test("a");
  Plan plan = make_return_plan().plan;
  assign_reservation(plan, "retest");
  CHECK(plan.return_batch.reservation == "retest");
  CHECK(plan.get_case_shape(0).options.get_text("reservation") == "retest");
}

}  // namespace
}  // namespace slurm_rt
