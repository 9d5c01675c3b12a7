#include "slurm_rt/plan/pending_case_queue.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

// Two nodes, one job shape, and the tasks kTestTask and kBuildTask.
struct PendingCaseFixture {
  static constexpr TaskId kTestTask = 0;
  static constexpr TaskId kBuildTask = 1;

  void add_case(TaskId task_id, NodeId node, CaseIds dependencies = {}) {
    state.plan.cases.push_back({.task_id = task_id, .nodes = {node}, .dependencies = std::move(dependencies)});
    state.cases.emplace_back();
  }

  void decide_case(CaseId id, Attempt attempt) {
    state.cases[id] = {.attempts = {std::move(attempt)}, .is_decided = true};
  }

  static CaseIds take_first_cases(PendingCaseQueue& queue) {
    REQUIRE_FALSE(queue.get_queue().empty());
    return queue.take_sequence(queue.get_queue().begin()->first).cases;
  }

  ClusterState state{.plan = {.nodes = {{}, {}},
                              .shapes = {{}},
                              .tasks = {{.name = "a"}, {.role = Task::Role::build, .name = "make"}}}};
};

TEST_CASE_FIXTURE(PendingCaseFixture, "tests on one node share a sequence, and each build has its own") {
  add_case(kTestTask, 0);
  add_case(kBuildTask, 0);
  add_case(kBuildTask, 0);
  add_case(kTestTask, 1);
  add_case(kTestTask, 0);
  PendingCaseQueue queue(state);
  CHECK(take_first_cases(queue) == CaseIds{0, 4});
  CHECK(take_first_cases(queue) == CaseIds{1});
  CHECK(take_first_cases(queue) == CaseIds{2});
  CHECK(take_first_cases(queue) == CaseIds{3});
}

TEST_CASE_FIXTURE(PendingCaseFixture, "a case is queued again until it is decided, and its dependent after it passes") {
  add_case(kTestTask, 0);
  add_case(kTestTask, 0, {0});
  PendingCaseQueue queue(state);
  CHECK(take_first_cases(queue) == CaseIds{0});
  queue.update_case(0);
  CHECK(take_first_cases(queue) == CaseIds{0});
  decide_case(0, {.status = Status::pass});
  queue.update_case(0);
  CHECK(take_first_cases(queue) == CaseIds{1});
}

TEST_CASE_FIXTURE(PendingCaseFixture, "a failed test skips its dependent, and a failed build makes it an error") {
  add_case(kTestTask, 0);
  add_case(kBuildTask, 0);
  add_case(kTestTask, 1, {0});
  add_case(kTestTask, 1, {1});
  decide_case(0, {.status = Status::fail});
  decide_case(1, {.status = Status::fail, .reason = "exit 2", .job_index = 0});
  PendingCaseQueue queue(state);
  CHECK(queue.get_queue().empty());
  const Outcomes failures = queue.take_dependency_failures();
  REQUIRE(failures.size() == 2);
  CHECK(failures[0].attempt.status == Status::skip);
  CHECK(failures[0].attempt.error_code == ErrorCode::dependency_failed);
  CHECK(failures[1].attempt.status == Status::error);
  CHECK(failures[1].attempt.error_code == ErrorCode::build_failed);
  CHECK(queue.take_dependency_failures().empty());
}

TEST_CASE_FIXTURE(PendingCaseFixture, "a new queue omits the cases of active jobs, but not those of ended jobs") {
  add_case(kTestTask, 0);
  add_case(kTestTask, 1);
  state.jobs.push_back({.sequences = {{.nodes = {0}, .cases = {0}}}});
  state.jobs.push_back({.sequences = {{.nodes = {1}, .cases = {1}}}, .end_state = "CANCELLED"});
  PendingCaseQueue queue(state);
  CHECK(take_first_cases(queue) == CaseIds{1});
  CHECK(queue.get_queue().empty());
}

TEST_CASE_FIXTURE(PendingCaseFixture, "a sequence ends when its script reaches 1 MiB") {
  state.plan.tasks[kTestTask].spec.run.assign(600'000, 'x');
  for (int i = 0; i < 3; ++i) add_case(kTestTask, 0);
  PendingCaseQueue queue(state);
  CHECK(take_first_cases(queue) == CaseIds{0, 1});
  CHECK(take_first_cases(queue) == CaseIds{2});
}

TEST_CASE_FIXTURE(PendingCaseFixture, "a job's time limit covers its cases, unless the partition or --time sets it") {
  for (int i = 0; i < 3; ++i) add_case(kTestTask, 0);
  CHECK(compute_job_minutes(state.plan, {0, 1, 2}) == 17);  // 30 s + 3 * (5 min + 15 s)
  state.plan.shapes[0].max_minutes = 10;
  CHECK(compute_job_minutes(state.plan, {0, 1, 2}) == 10);
  state.plan.shapes[0].options.set_option("time", "45");
  CHECK(compute_job_minutes(state.plan, {0, 1, 2}) == 45);
}

}  // namespace
}  // namespace slurm_rt
