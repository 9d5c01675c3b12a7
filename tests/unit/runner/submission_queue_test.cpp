#include "runner_fixture.h"

namespace slurm_rt {
namespace {

// A SubmissionQueue with its collaborators. No job ends unless the test finalizes it.
struct QueueUnderTest {
  explicit QueueUnderTest(RunnerFixture& runner) : fixture(runner) { nodes.update_nodes(fixture.controller.cluster); }

  RunnerFixture& fixture;
  Run& run = fixture.get_run();
  JobPacker packer{fixture.get_state().plan, fixture.settings.nodes_per_job, [](TaskId) { return true; }};
  NodeStateCache nodes{fixture.get_state().plan, false, fixture.clock};
  JobTracker tracker{run, 0, fixture.controller, nodes};
  StepUsageSampler sampler{run, 0, fixture.controller};
  ResultCollector collector{run, 0, nodes, sampler, packer};
  SubmissionQueue queue{run, 0, fixture.controller, nodes, tracker, collector, packer};
};

SubmitReply make_limit_reply() {
  return {.status = SubmitReply::Status::over_limit, .message = "QOSMaxSubmitJobPerUserLimit"};
}

}  // namespace

TEST_CASE("submission queue: a refused job makes its case untested, and does not delay the others") {
  RunnerFixture fixture(2);
  fixture.controller.submit_failures = {{.status = SubmitReply::Status::refused, .message = "Invalid account"}};
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n2");
  CHECK(fixture.format_attempts(0) == "job_refused");
  CHECK(fixture.get_state().jobs[0].end_state == "REFUSED");
  CHECK(test.tracker.get_jobs().size() == 1);
}

TEST_CASE("submission queue: a refused wide job is divided by four, and decides no case") {
  RunnerFixture fixture(8);
  fixture.settings.nodes_per_job = 8;
  fixture.controller.submit_failures = {{.status = SubmitReply::Status::refused}};
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n[1-8] n[1-2] n[3-4] n[5-6] n[7-8]");
  CHECK(fixture.format_attempts(0).empty());
}

TEST_CASE("submission queue: the backoff under a submit limit doubles from 250 ms to 10 s") {
  RunnerFixture fixture(1);
  fixture.controller.submit_failures.assign(8, make_limit_reply());
  std::vector<std::int64_t> submit_times_ms;
  fixture.controller.before_request = [&](const std::string& /*request*/) {
    submit_times_ms.push_back(fixture.clock.elapsed / 1ms);
  };
  QueueUnderTest test(fixture);
  for (; fixture.clock.elapsed < 60s; fixture.clock.sleep_for(50ms)) test.queue.submit_jobs();
  CHECK(submit_times_ms == std::vector<std::int64_t>{0, 250, 750, 1750, 3750, 7750, 15750, 25750, 35750});
  CHECK(fixture.notices.messages.size() == 1);
}

TEST_CASE("submission queue: after a submit limit, end_backoff submits the nodes at once, in one wide job") {
  RunnerFixture fixture(3);
  fixture.controller.submit_failures = {make_limit_reply()};
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1");
  test.queue.end_backoff();
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n[1-3]");
}

TEST_CASE("submission queue: an unknown reply stops the scan") {
  RunnerFixture fixture(2);
  fixture.controller.loses_submit_replies = true;
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1");
  CHECK(test.tracker.has_unconfirmed_submission());
}

TEST_CASE("submission queue: max_jobs of a site partition limits only that partition") {
  RunnerFixture fixture(3);
  fixture.plan.shapes.push_back(fixture.plan.shapes[0]);
  fixture.plan.shapes[0].site_partition = "limited";
  fixture.plan.shapes[0].max_jobs = 1;
  fixture.plan.tasks.push_back({.name = "other", .spec = {.run = "true"}, .shape_index = 1});
  fixture.plan.cases[2].task_id = 1;
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n3");
}

TEST_CASE("submission queue: a node gets its second job only after the first is finalized") {
  RunnerFixture fixture(1);
  fixture.plan.shapes.push_back(fixture.plan.shapes[0]);
  fixture.plan.tasks.push_back({.name = "other", .spec = {.run = "true"}, .shape_index = 1});
  fixture.plan.cases.push_back({.task_id = 1, .nodes = {0}});
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1");
  test.queue.finalize_job({.job = 0, .end_state = "COMPLETED", .outcomes = {{0, {.status = Status::pass}}}});
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n1");
  CHECK_FALSE(test.queue.has_pending_cases());
}

TEST_CASE("submission queue: a drained node gets no job, and its case is untested") {
  RunnerFixture fixture(2);
  fixture.controller.set_drained("n1", "bad fan");
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n2");
  CHECK(fixture.format_attempts(0) == "node_unavailable");
}

TEST_CASE("submission queue: idle nodes are submitted before busy ones") {
  RunnerFixture fixture(3);
  fixture.controller.get_node("n1").state.base = NodeState::Base::allocated;
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n2 n3 n1");
}

TEST_CASE("submission queue: at max_jobs, a job for a busy node is cancelled in favor of an idle node") {
  RunnerFixture fixture(2);
  fixture.settings.max_jobs = 1;
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  fixture.controller.get_node("n1").state.base = NodeState::Base::allocated;
  fixture.clock.sleep_for(3s);
  REQUIRE(test.tracker.poll_jobs(true));
  test.queue.request_scan();
  test.queue.submit_jobs();
  const ActiveJob& active = test.tracker.get_jobs().at(0);
  CHECK(active.is_cancel_requested);
  CHECK_FALSE(active.cancel_attempt.has_value());
}

TEST_CASE("submission queue: a scan ends after one second, and the next call continues it") {
  RunnerFixture fixture(3);
  fixture.controller.before_request = [&](const std::string& /*request*/) { fixture.clock.sleep_for(600ms); };
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n2");
  test.queue.submit_jobs();
  CHECK(fixture.format_submissions() == "n1 n2 n3");
}

TEST_CASE("submission queue: a stopped run submits nothing") {
  RunnerFixture fixture(2);
  QueueUnderTest test(fixture);
  test.run.cancel();
  test.queue.submit_jobs();
  CHECK(fixture.controller.requests.empty());
  CHECK(fixture.get_state().jobs.at(0).end_state == "NOT_SUBMITTED");
}

TEST_CASE("submission queue: a job script that cannot be written is an error of its case") {
  RunnerFixture fixture(1);
  fs::remove(fixture.directory.get_path() / "scripts");
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  CHECK(fixture.controller.requests.empty());
  CHECK(fixture.format_attempts(0) == "job_preparation_failed");
}

TEST_CASE("submission queue: max_wait excludes an extension, and its message has the last refusal") {
  RunnerFixture fixture(1);
  fixture.settings.max_wait = 10s;
  fixture.controller.submit_failures = {make_limit_reply()};
  QueueUnderTest test(fixture);
  test.queue.submit_jobs();
  test.queue.extend_max_wait(5s);
  fixture.clock.sleep_for(14s);
  test.queue.enforce_max_wait();
  CHECK(test.queue.has_pending_cases());
  fixture.clock.sleep_for(1s);
  test.queue.enforce_max_wait();
  REQUIRE(fixture.format_attempts(0) == "max_wait_exceeded");
  CHECK(fixture.get_state().cases[0].attempts[0].reason.ends_with(": QOSMaxSubmitJobPerUserLimit"));
}

}  // namespace slurm_rt
