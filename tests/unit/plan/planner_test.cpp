#include "slurm_rt/plan/planner.h"

#include <doctest/doctest.h>

#include "planner_fixture.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt {

TEST_CASE_FIXTURE(PlannerFixture, "a distributed test has one case on each selected node") {
  request.options.add_arguments({"-w n[1-4]", "-x n2"});
  add_test("a");
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "a@n1 a@n3 a@n4");
  CHECK(planned.plan.nodes[1].exclusion_code == ExclusionCode::in_exclude_list);
  CHECK(planned.plan.nodes[4].exclusion_code == ExclusionCode::not_in_nodelist);
}

TEST_CASE_FIXTURE(PlannerFixture, "a drained node gets an untested case with Slurm's reason") {
  request.options.add_options("-w n[1-2]");
  drain_node("n2", "bad fan");
  add_test("a");
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "a@n2=node_unavailable a@n1");
  CHECK(planned.decided_outcomes.at(0).attempt.reason == "IDLE+DRAIN: bad fan");
}

TEST_CASE_FIXTURE(PlannerFixture, "a test that runs once is unpinned, and its job excludes unselected nodes") {
  request.distribute.reset();
  request.options.add_options("-w n[1-3]");
  add_test("a");
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "a@");
  CHECK(planned.plan.get_case_shape(0).candidates == NodeIds{0, 1, 2});
  CHECK(planned.plan.get_case_shape(0).options.excludes == Strings{"n[4-12]"});
}

TEST_CASE_FIXTURE(PlannerFixture, "multi-node cases group idle nodes separately from busy nodes") {
  request.options.add_options("-w n[1-4]");
  cluster.nodes[0].state.base = NodeState::Base::allocated;
  cluster.nodes[2].state.base = NodeState::Base::allocated;
  add_test("a", {"nodes=2"});
  CHECK(format_planned_cases(make_plan()) == "a@n[2,4] a@n[1,3]");
}

TEST_CASE_FIXTURE(PlannerFixture, "a multi-node test with too few nodes is untested") {
  request.options.add_options("-w n[1-2]");
  add_test("a", {"nodes=3"});
  CHECK(format_planned_cases(make_plan()) == "a@n1=too_few_nodes a@n2=too_few_nodes");
}

TEST_CASE_FIXTURE(PlannerFixture, "a node that is too small is skipped only if another node fits the test") {
  request.options.add_options("-w n[1-2]");
  cluster.nodes[1].type_index = 1;
  add_test("a", {"cpus-per-task=8"});
  add_test("b", {"cpus-per-task=32"});
  CHECK(format_planned_cases(make_plan()) ==
        "a@n1=node_too_small a@n2 b@n1=all_nodes_too_small b@n2=all_nodes_too_small");
}

TEST_CASE_FIXTURE(PlannerFixture, "a test that matches no selected node is skipped only if some node type fits it") {
  request.options.add_options("-w n1");
  cluster.nodes[1].type_index = 1;
  add_test("a", {"gres=gpu:1"});
  add_test("b", {"gres=gpu:2"});
  CHECK(format_planned_cases(make_plan()) == "a@=no_selected_node_fits b@=no_node_fits");
}

TEST_CASE_FIXTURE(PlannerFixture, "a distributed case depends on the case of its dependency on the same node") {
  request.options.add_options("-w n[1-2]");
  cluster.nodes[1].type_index = 1;
  add_test("a", {"gres=gpu:1"});
  add_test("b").depends_on = {"a"};
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "a@n2 b@n1=dependency_not_planned b@n2");
  CHECK(planned.plan.cases.at(2).dependencies == CaseIds{0});
}

TEST_CASE_FIXTURE(PlannerFixture, "a shared build is planned once for each node type") {
  request.options.add_options("-w n[1-2]");
  cluster.nodes[1].type_index = 1;
  add_test("a", {}, {.builds = {{.name = "make"}}});
  add_test("b", {}, {.builds = {{.name = "make"}}});
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "make@n1 a@n1 make@n2 a@n2 b@n1 b@n2");
  CHECK(planned.plan.cases.at(4).dependencies == CaseIds{0});
  CHECK(planned.plan.cases.at(5).dependencies == CaseIds{2});
}

TEST_CASE_FIXTURE(PlannerFixture, "a sample contains only available nodes") {
  request.options.add_options("-w n[1-4]");
  request.sample_size = 2;
  drain_node("n1", "repair");
  drain_node("n3", "repair");
  add_test("a");
  const ClusterPlanned planned = make_plan();
  CHECK(format_planned_cases(planned) == "a@n2 a@n4");
  CHECK(planned.plan.nodes[0].exclusion_code == ExclusionCode::not_in_sample);
}

TEST_CASE_FIXTURE(PlannerFixture, "a rerun reports a removed test and an unselected node as untested") {
  request.options.add_options("-x n3");
  request.rerun_selection["alpha"] = {{"a", {"n2", "n3"}}, {"removed", {"n1"}}};
  add_test("a");
  add_test("passed");
  CHECK(format_planned_cases(make_plan()) == "a@n2 a@n3=rerun_node_not_selected removed@n1=rerun_test_removed");
}

TEST_CASE_FIXTURE(PlannerFixture, "a node name that no cluster has is a usage error") {
  request.options.add_options("-w n13");
  add_test("a");
  CHECK_THROWS_AS((void)make_plan(), UsageError);
}

}  // namespace slurm_rt
