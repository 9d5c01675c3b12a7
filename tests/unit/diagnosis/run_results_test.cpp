#include "slurm_rt/diagnosis/run_results.h"

#include <doctest/doctest.h>

#include "simulated_run.h"

namespace slurm_rt {
namespace {

// A run in which the case of node i has the attempts `attempts_by_node[i]`.
struct RecordedRun : SimulatedRun {
  explicit RecordedRun(const std::vector<std::vector<Attempt>>& attempts_by_node)
      : SimulatedRun(attempts_by_node.size()) {
    for (CaseId id = 0; id < attempts_by_node.size(); ++id) {
      cluster.cases[id].attempts = attempts_by_node[id];
      for (Attempt& attempt : cluster.cases[id].attempts) attempt.job_index = 0;
    }
  }

  [[nodiscard]] CaseResult get_case(CaseId id) const { return compute_cluster_results(cluster).cases.at(id); }
  [[nodiscard]] NodeResult get_node(NodeId id) const { return compute_cluster_results(cluster).nodes.at(id); }
  [[nodiscard]] ExitStatus get_exit_status() const { return compute_run_results(run).exit_status; }
};

Attempt make_pass() {
  return {.status = Status::pass};
}
Attempt make_failure() {
  return make_attempt(ErrorCode::bad_exit_status, 1);
}
Attempt make_untested() {
  return make_attempt(ErrorCode::job_preempted);
}
Attempt make_missing_program() {
  return make_attempt(ErrorCode::program_missing, 127);
}
Attempt make_system_error() {
  return make_attempt(ErrorCode::output_lost);
}

TEST_CASE("a pass after a failure is flaky, and its node is a suspect") {
  const RecordedRun recorded({{make_failure(), make_pass()}});
  CHECK(recorded.get_case(0).status == Status::flaky);
  CHECK(recorded.get_case(0).reason == "passed on attempt 2, after: exit status 1");
  CHECK(recorded.get_node(0).verdict == Verdict::suspect);
}

TEST_CASE("a retry that is untested or has an error does not override a failure") {
  const RecordedRun recorded({{make_failure(), make_untested()}, {make_failure(), make_system_error()}});
  CHECK(recorded.get_case(0).error_code == ErrorCode::bad_exit_status);
  CHECK(recorded.get_case(1).error_code == ErrorCode::bad_exit_status);
  CHECK(recorded.get_node(1).failing_case_id == 1U);
}

TEST_CASE("a missing program fails a node only if a node of the same type passes") {
  RecordedRun recorded({{make_missing_program()}, {make_pass()}});
  CHECK(recorded.get_node(0).verdict == Verdict::fail);
  CHECK(recorded.get_case(0).error_code == ErrorCode::program_missing);
  recorded.cluster.plan.nodes[1].type_index = 1;
  CHECK(recorded.get_node(0).verdict == Verdict::untested);
  CHECK(recorded.get_case(0).status == Status::error);
}

TEST_CASE("a node gets the most severe verdict of its cases") {
  RecordedRun recorded({{make_untested()}, {make_failure()}, {make_pass()}});
  for (Case& planned : recorded.cluster.plan.cases) planned.nodes = {0};
  CHECK(recorded.get_node(0).verdict == Verdict::fail);
  CHECK(recorded.get_node(0).reason == "t: exit status 1");
  recorded.cluster.cases[1].attempts[0].status = Status::pass;
  CHECK(recorded.get_node(0).verdict == Verdict::untested);
}

TEST_CASE("a failed build is an error, unless its node caused it") {
  RecordedRun recorded({{make_failure()}});
  recorded.cluster.plan.tasks[0].role = Task::Role::build;
  CHECK(recorded.get_case(0).status == Status::error);
  CHECK(recorded.get_node(0).verdict == Verdict::not_selected);
  recorded.cluster.cases[0].attempts[0].faulty_nodes = {0};
  CHECK(recorded.get_node(0).verdict == Verdict::fail);
}

TEST_CASE("a node with no case, or only skipped cases, is not selected and has an exclusion code") {
  RecordedRun recorded({{make_attempt(ErrorCode::no_selected_node_fits)}});
  recorded.cluster.plan.nodes.push_back({.name = "n1", .exclusion_code = ExclusionCode::not_in_nodelist});
  CHECK(recorded.get_node(0).exclusion_code == ExclusionCode::all_cases_skipped);
  CHECK(recorded.get_node(1).verdict == Verdict::not_selected);
  CHECK(recorded.get_node(1).exclusion_code == ExclusionCode::not_in_nodelist);
}

TEST_CASE("a case with no attempt is untested, with the reason why its cluster stopped") {
  RecordedRun recorded({{}, {make_pass()}});
  CHECK(recorded.get_case(0).error_code == ErrorCode::run_unfinished);
  recorded.cluster.stopped = ClusterStopped{.reason = "the run was cancelled"};
  CHECK(recorded.get_case(0).error_code == ErrorCode::run_stopped);
  CHECK(recorded.get_node(0).reason == "the run was cancelled");
}

TEST_CASE("the exit status ranks an interrupt, a failure, a system error and an untested node in that order") {
  CHECK(RecordedRun({{make_pass()}, {make_pass()}}).get_exit_status() == ExitStatus::passed);
  CHECK(RecordedRun({{make_pass()}, {make_untested()}}).get_exit_status() == ExitStatus::untested);
  CHECK(RecordedRun({{make_system_error()}, {make_untested()}}).get_exit_status() == ExitStatus::system_error);
  RecordedRun recorded({{make_system_error()}, {make_failure()}});
  CHECK(recorded.get_exit_status() == ExitStatus::failed);
  recorded.run.ended = RunEnded{.interrupted = true};
  CHECK(recorded.get_exit_status() == ExitStatus::interrupted);
}

TEST_CASE("max_untested tolerates untested nodes, but not a run in which no test ran") {
  RecordedRun recorded({{make_pass()}, {make_untested()}});
  recorded.run.info.settings.max_untested.amount = 2;
  CHECK(recorded.get_exit_status() == ExitStatus::passed);
  recorded.cluster.cases[0].attempts = {make_untested()};
  CHECK(recorded.get_exit_status() == ExitStatus::untested);
}

TEST_CASE("a failed cluster is a system error whose hint is separate from its message") {
  RecordedRun recorded({{make_pass()}, {make_pass()}});
  recorded.run.unreachable_clusters.push_back({.name = "beta", .reason = "no answer; resume; or cancel"});
  const RunResults results = compute_run_results(recorded.run);
  CHECK(results.exit_status == ExitStatus::system_error);
  CHECK(results.failures.at(0).message == "beta: no answer");
  CHECK(results.format_failures() == Strings{"beta: no answer; resume; or cancel"});
}

}  // namespace
}  // namespace slurm_rt
