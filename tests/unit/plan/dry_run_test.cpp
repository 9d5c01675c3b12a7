#include "slurm_rt/plan/dry_run.h"

#include <doctest/doctest.h>

#include "planner_fixture.h"

namespace slurm_rt {
namespace {

struct DryRunFixture : PlannerFixture {
  // Returns "WAVE:HOSTLIST" for each job, separated by spaces.
  std::string simulate_jobs(unsigned nodes_per_job) {
    run.apply_event(make_plan());
    const ClusterState& state = run.clusters[0];
    simulate_submissions(run, 0, JobPacker(state.plan, nodes_per_job, [](TaskId) { return true; }));
    Strings jobs;
    for (const Job& job : state.jobs)
      jobs.push_back(fmt::format("{}:{}", job.wave, compress_hosts(state.plan.get_node_names(job.get_nodes()))));
    return join(jobs, " ");
  }

  RunState run;
};

TEST_CASE_FIXTURE(DryRunFixture, "a wave has at most max_jobs jobs") {
  request.options.add_options("-w n[1-5]");
  run.info.settings.max_jobs = 2;
  add_test("a");
  CHECK(simulate_jobs(0) == "1:n1 1:n2 2:n3 2:n4 3:n5");
}

TEST_CASE_FIXTURE(DryRunFixture, "the job limit of a site partition also limits a wave") {
  request.options.add_options("-w n[1-3]");
  target.partitions[0].max_jobs = 1;
  add_test("a");
  CHECK(simulate_jobs(0) == "1:n1 2:n2 3:n3");
}

TEST_CASE_FIXTURE(DryRunFixture, "wide jobs have even sizes, and a busy node gets a narrow job") {
  cluster.nodes[0].state.base = NodeState::Base::allocated;
  add_test("a");
  CHECK(simulate_jobs(5) == "1:n[2-4] 1:n[5-8] 1:n[9-12] 1:n1");
}

TEST_CASE_FIXTURE(DryRunFixture, "a dependent case runs in a later wave, and its dependency stays undecided") {
  request.options.add_options("-w n1");
  add_test("a");
  add_test("b").depends_on = {"a"};
  CHECK(simulate_jobs(0) == "1:n1 2:n1");
  CHECK_FALSE(run.clusters[0].cases[0].is_decided);
  CHECK(run.clusters[0].cases[0].attempts.empty());
}

}  // namespace
}  // namespace slurm_rt
