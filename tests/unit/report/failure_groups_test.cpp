#include "slurm_rt/report/failure_groups.h"

#include <doctest/doctest.h>

#include "support/run_results_fixture.h"

namespace slurm_rt {

TEST_CASE_FIXTURE(RunResultsFixture, "cases with different reasons and one cause share a failure group") {
  add_case("a", {0}, Status::pass);
  add_case("a", {2}, Status::fail, "rate 1 is low").cause = "rate is low";
  add_case("a", {1}, Status::fail, "rate 2 is low").cause = "rate is low";
  const auto groups = group_by_cause(run, results);
  REQUIRE(groups.size() == 1);
  CHECK(groups[0].cause == "rate is low");
  CHECK(groups[0].nodes == NodeIds{1, 2});
  CHECK(groups[0].example_case_id == 1);
}

TEST_CASE_FIXTURE(RunResultsFixture, "tests with one cause share a failure group only if their nodes are equal") {
  add_case("a", {0}, Status::fail, "timeout");
  add_case("b", {1}, Status::fail, "timeout");
  add_case("c", {0}, Status::fail, "timeout");
  const auto groups = group_by_cause(run, results);
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].test_labels == Strings{"a", "c"});
  CHECK(groups[0].case_count == 2);
  CHECK(groups[1].test_labels == Strings{"b"});
}

TEST_CASE_FIXTURE(RunResultsFixture, "failure groups are ordered by severity, then by node count") {
  add_case("a", {0, 1, 2}, Status::skip, "skipped");
  add_case("b", {0}, Status::error, "error");
  add_case("c", {0}, Status::fail, "one node");
  add_case("d", {0, 1}, Status::fail, "two nodes");
  Strings causes;
  for (const FailureGroup& group : group_by_cause(run, results)) causes.push_back(group.cause);
  CHECK(causes == Strings{"two nodes", "one node", "error", "skipped"});
}

TEST_CASE_FIXTURE(RunResultsFixture, "a failure group omits a partner whose verdict is a pass") {
  add_case("a", {0, 1}, Status::fail, "timeout");
  results.clusters[0].nodes[0].verdict = Verdict::pass;
  CHECK(group_by_cause(run, results).at(0).nodes == NodeIds{1});
}

}  // namespace slurm_rt
