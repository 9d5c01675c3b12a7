#include "runner_fixture.h"

namespace slurm_rt {
namespace {

// A JobTracker with one pending job on n1. Its index is 0, its Slurm id is 200, and its time limit is 2 minutes.
struct TrackerFixture : RunnerFixture {
  TrackerFixture() : RunnerFixture(1) { nodes.update_nodes(controller.cluster); }

  void poll_after(Duration delay) {
    clock.sleep_for(delay);
    REQUIRE(tracker.poll_jobs(false));
  }

  [[nodiscard]] ErrorCode get_cancel_code() const { return active.cancel_attempt.value_or(Attempt()).error_code; }

  NodeStateCache nodes{get_state().plan, false, clock};
  JobTracker tracker{get_run(), 0, controller, nodes};
  ActiveJob& active = tracker.add_job(add_submitted_job(0));
};

}  // namespace

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a poll that is not due sends no request") {
  poll_after(0s);
  CHECK_FALSE(tracker.poll_jobs(false));
  CHECK(controller.requests == Strings{"load_jobs"});
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a held job is cancelled as job_held") {
  controller.jobs[0].held = true;
  poll_after(1s);
  CHECK(get_cancel_code() == ErrorCode::job_held);
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: an unschedulable job is cancelled as job_unschedulable") {
  controller.jobs[0].is_unschedulable = true;
  poll_after(1s);
  CHECK(get_cancel_code() == ErrorCode::job_unschedulable);
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: the job of an unresponsive node is cancelled only after 20 s") {
  controller.get_node("n1").state.flags |= NodeState::not_responding;
  poll_after(3s);
  poll_after(19s);
  CHECK_FALSE(active.is_cancel_requested);
  poll_after(3s);
  CHECK(get_cancel_code() == ErrorCode::node_unavailable);
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a running job is cancelled when it exceeds its time limit by max_wait") {
  controller.jobs[0].state = JobState::running;
  poll_after(1s);
  poll_after(62min);
  CHECK_FALSE(active.is_cancel_requested);
  poll_after(1s);
  CHECK(get_cancel_code() == ErrorCode::job_overran_time_limit);
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a cancel claims the records of a pending job, and is sent once") {
  tracker.request_cancel(0);
  CHECK(read_file(get_records_path(controller.jobs[0]), 100) == kClientClaimRecord);
  poll_after(1s);
  poll_after(1s);
  CHECK(count_requests("cancel_job 200") == 1);
  CHECK(tracker.is_ready_to_finalize(0));
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a job that a plugin renamed is found by its id") {
  controller.jobs[0].name = "renamed";
  poll_after(1s);
  CHECK(active.slurm_job.has_value());
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: after a resume, another job with the same id is not cancelled") {
  active.is_resumed = true;
  controller.jobs[0].name = "unrelated";
  tracker.request_cancel(0);
  poll_after(1s);
  CHECK(count_requests("cancel_job") == 0);
  CHECK(active.ended_since.has_value());
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: an orphan job of this run is cancelled, and a job of another run is not") {
  controller.jobs.push_back({.id = 300, .name = "slurm-rt.run1.0.7"});
  controller.jobs.push_back({.id = 301, .name = "slurm-rt.run2.0.7"});
  poll_after(1s);
  CHECK(controller.requests == Strings{"load_jobs", "cancel_job 300"});
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a completing job is ready to finalize after 10 s") {
  controller.jobs[0].state = JobState::completed;
  controller.jobs[0].completing = true;
  poll_after(1s);
  poll_after(9s);
  CHECK_FALSE(tracker.is_ready_to_finalize(0));
  poll_after(1s);
  CHECK(tracker.is_ready_to_finalize(0));
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a job that is purged after its end keeps its end state") {
  controller.jobs[0].state = JobState::completed;
  poll_after(1s);
  controller.jobs.clear();
  poll_after(1s);
  CHECK(active.slurm_job.value().state == JobState::completed);
}

TEST_CASE_FIXTURE(TrackerFixture, "tracker: a failed job is not ready to finalize until the nodes have been loaded") {
  controller.jobs[0].state = JobState::failed;
  controller.before_request = [](const std::string& request) {
    if (request == "load_nodes") throw SystemError("no response");
  };
  clock.sleep_for(1s);
  CHECK_THROWS_AS(tracker.poll_jobs(false), SystemError);
  CHECK_FALSE(tracker.is_ready_to_finalize(0));
  CHECK_FALSE(active.had_controller_outage);
  controller.before_request = nullptr;
  poll_after(1s);
  CHECK(tracker.is_ready_to_finalize(0));
}

}  // namespace slurm_rt
