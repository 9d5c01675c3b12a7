#include "runner_fixture.h"

namespace slurm_rt {

TEST_CASE("dispatcher: passing jobs decide their cases, with one submission for each node") {
  RunnerFixture fixture(2);
  fixture.dispatch_passing_jobs();
  CHECK(fixture.format_submissions() == "n1 n2");
  CHECK(fixture.format_attempts(0) == "pass");
  CHECK(fixture.format_attempts(1) == "pass");
  CHECK(fixture.get_state().jobs[0].end_state == "COMPLETED");
  CHECK(fixture.count_requests("cancel_job") == 0);
  CHECK_FALSE(fixture.get_state().stopped.has_value());
}

TEST_CASE("dispatcher: a failing case runs once more for each retry") {
  RunnerFixture fixture(1);
  fixture.settings.retries = 1;
  fixture.dispatch_cases([&](SlurmJob& job) { fixture.complete_job(job, 3); });
  CHECK(fixture.format_submissions() == "n1 n1");
  CHECK(fixture.format_attempts(0) == "bad_exit_status bad_exit_status");
  CHECK(fixture.get_state().cases[0].is_decided);
}

TEST_CASE("dispatcher: a case whose dependency failed gets no job") {
  RunnerFixture fixture(2);
  fixture.plan.cases[1].dependencies = {0};
  fixture.dispatch_cases([&](SlurmJob& job) { fixture.complete_job(job, 3); });
  CHECK(fixture.format_submissions() == "n1");
  CHECK(fixture.format_attempts(1) == "dependency_failed");
}

TEST_CASE("dispatcher: with max_jobs = 1, each job is submitted after the previous one has ended") {
  RunnerFixture fixture(3);
  fixture.settings.max_jobs = 1;
  fixture.dispatch_passing_jobs();
  std::erase(fixture.controller.requests, "load_nodes");
  CHECK(join(fixture.controller.requests, " ") ==
        "load_snapshot submit_job load_jobs submit_job load_jobs submit_job load_jobs");
  CHECK(fixture.format_attempts(2) == "pass");
}

TEST_CASE("dispatcher: a lost submit reply adopts the job that Slurm lists, and submits no second one") {
  RunnerFixture fixture(1);
  fixture.controller.loses_submit_replies = true;
  fixture.dispatch_passing_jobs();
  CHECK(fixture.format_submissions() == "n1");
  CHECK(fixture.get_state().jobs[0].slurm_id == 101U);
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a lost submission that created no job is claimed, and repeated after 2 s") {
  RunnerFixture fixture(1);
  fixture.controller.submit_failures = {{.status = SubmitReply::Status::unknown}};
  fixture.dispatch_passing_jobs();
  CHECK(fixture.format_submissions() == "n1 n1");
  CHECK(fixture.clock.elapsed >= 2s);
  CHECK(read_file(fixture.directory.get_results_directory() / "0.0.records", 100) == kClientClaimRecord);
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a case whose job vanishes three times is an error") {
  RunnerFixture fixture(1);
  fixture.settings.file_wait = 0s;
  fixture.controller.before_request = [&](const std::string& /*request*/) { fixture.controller.jobs.clear(); };
  fixture.dispatch_pending_jobs();
  CHECK(fixture.format_submissions() == "n1 n1 n1");
  CHECK(fixture.format_attempts(0) == "job_lost_before_start");
}

TEST_CASE("dispatcher: a failure during a controller outage is discarded, and the case runs again") {
  RunnerFixture fixture(1);
  fixture.controller.before_request = [&](const std::string& request) {
    if (request == "load_jobs" && fixture.clock.elapsed < 1s) throw SystemError("no response");
  };
  fixture.dispatch_cases([&](SlurmJob& job) { fixture.complete_job(job, job.id == 101 ? 1 : 0); });
  CHECK(fixture.format_submissions() == "n1 n1");
  CHECK(fixture.format_attempts(0) == "pass");
  CHECK(fixture.notices.messages.size() == 2);
}

TEST_CASE("dispatcher: an outage longer than max_wait stops the cluster, and leaves the case open") {
  RunnerFixture fixture(1);
  fixture.settings.max_wait = 5s;
  fixture.controller.before_request = [&](const std::string& /*request*/) {
    if (fixture.clock.elapsed > 0s) throw SystemError("no response");
  };
  fixture.dispatch_pending_jobs();
  const auto& stopped = fixture.get_state().stopped;
  REQUIRE(stopped.has_value());
  CHECK(stopped->failed);
  CHECK(stopped->reason.ends_with("1 job may still be queued: run 'slurm-rt cancel run1'"));
  CHECK_FALSE(fixture.get_state().cases[0].is_decided);
}

TEST_CASE("dispatcher: max_wait ends the queued job and the unsubmitted cases together") {
  RunnerFixture fixture(3);
  fixture.settings.max_wait = 5s;
  fixture.settings.max_jobs = 1;
  fixture.dispatch_pending_jobs();
  CHECK(fixture.format_submissions() == "n1");
  CHECK(fixture.count_requests("cancel_job 101") == 1);
  CHECK(fixture.format_attempts(0) == "max_wait_exceeded");
  CHECK(fixture.format_attempts(2) == "max_wait_exceeded");
  CHECK(fixture.clock.elapsed < 6s);
}

TEST_CASE("dispatcher: a job that runs longer than max_wait does not expire the cases behind it") {
  RunnerFixture fixture(2);
  fixture.settings.max_wait = 2s;
  fixture.settings.max_jobs = 1;
  fixture.dispatch_cases([&](SlurmJob& job) {
    job.state = JobState::running;
    if (fixture.clock.elapsed >= 5s) fixture.complete_job(job);
  });
  CHECK(fixture.format_attempts(0) == "pass");
  CHECK(fixture.format_attempts(1) == "pass");
}

TEST_CASE("dispatcher: a node that is drained while its job is pending is untested") {
  RunnerFixture fixture(1);
  fixture.dispatch_cases([&](SlurmJob& /*job*/) { fixture.controller.set_drained("n1", "bad fan"); });
  CHECK(fixture.count_requests("cancel_job 101") == 1);
  CHECK(fixture.format_attempts(0) == "node_unavailable");
}

TEST_CASE("dispatcher: a cancelled run cancels its jobs, and leaves their cases open") {
  RunnerFixture fixture(2);
  fixture.dispatch_cases([&](SlurmJob& /*job*/) { fixture.get_run().cancel(); });
  CHECK(fixture.count_requests("cancel_job") == 2);
  CHECK(fixture.get_state().jobs[1].end_state == "CANCELLED");
  CHECK_FALSE(fixture.get_state().cases[0].is_decided);
  CHECK_FALSE(fixture.get_state().stopped.value().failed);
}

TEST_CASE("dispatcher: the deadline stops the run without aborting it") {
  RunnerFixture fixture(1);
  fixture.settings.deadline = 3s;
  fixture.dispatch_pending_jobs();
  CHECK(fixture.get_run().get_stop_reason() == StopReason::deadline_passed);
  CHECK_FALSE(fixture.get_run().is_aborted());
  CHECK(fixture.count_requests("cancel_job 101") == 1);
  CHECK(fixture.clock.elapsed >= 3s);
}

TEST_CASE("dispatcher: a node that dies under its job fails, without a retry") {
  RunnerFixture fixture(1);
  fixture.settings.retries = 1;
  fixture.dispatch_cases([&](SlurmJob& job) {
    fixture.write_records(job, 0, "n1", {});
    fixture.set_job_state(job, JobState::node_fail);
    fixture.controller.get_node("n1").state.base = NodeState::Base::down;
  });
  REQUIRE(fixture.format_attempts(0) == "job_node_fail");
  CHECK(fixture.get_state().cases[0].attempts[0].faulty_nodes == NodeIds{0});
}

TEST_CASE("dispatcher: a job that an administrator cancels is untested") {
  RunnerFixture fixture(1);
  fixture.dispatch_cases([](SlurmJob& job) { job.state = JobState::cancelled; });
  CHECK(fixture.format_attempts(0) == "job_cancelled");
}

TEST_CASE("dispatcher: a passing record from another node is no pass") {
  RunnerFixture fixture(2);
  fixture.dispatch_cases([&](SlurmJob& job) {
    fixture.write_records(job, 0, "n2", {0});
    job.state = JobState::completed;
  });
  CHECK(fixture.format_attempts(0) == "job_ran_on_other_nodes");
  CHECK(fixture.format_attempts(1) == "pass");
}

TEST_CASE("dispatcher: a completed job without records is an error after file_wait") {
  RunnerFixture fixture(1);
  fixture.settings.file_wait = 2s;
  fixture.dispatch_cases([&](SlurmJob& job) { fixture.set_job_state(job, JobState::completed); });
  CHECK(fixture.format_attempts(0) == "records_missing");
  CHECK(fixture.clock.elapsed >= 2s);
}

TEST_CASE("dispatcher: records that become visible within file_wait count") {
  RunnerFixture fixture(1);
  fixture.add_submitted_job(0);
  fixture.controller.jobs[0].state = JobState::completed;
  fixture.clock.after_sleep = [&] {
    if (fixture.clock.elapsed == 1s) fixture.complete_job(fixture.controller.jobs[0]);
  };
  JobDispatcher(fixture.get_run(), 0, fixture.controller).dispatch_cases(nullptr);
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a requeued job is cancelled and replaced") {
  RunnerFixture fixture(1);
  fixture.dispatch_cases([&](SlurmJob& job) {
    job.requeued = job.id == 101;
    if (!job.requeued) fixture.complete_job(job);
  });
  CHECK(fixture.count_requests("cancel_job 101") == 1);
  CHECK(fixture.get_state().jobs[0].end_state == "REQUEUED");
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a resumed run collects the job of the journal, and submits only the other cases") {
  RunnerFixture fixture(2);
  fixture.add_submitted_job(0);
  fixture.dispatch_passing_jobs();
  CHECK(fixture.format_submissions() == "n2");
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a controller of another cluster gets no submission and no cancel") {
  RunnerFixture fixture(2);
  fixture.add_submitted_job(0);
  fixture.controller.cluster.name = "other";
  fixture.dispatch_pending_jobs();
  CHECK(fixture.controller.requests == Strings{"load_snapshot"});
  CHECK(fixture.get_state().stopped.value().failed);
}

TEST_CASE("dispatcher: a wide job gives each node its own result") {
  RunnerFixture fixture(3);
  fixture.settings.nodes_per_job = 3;
  fixture.dispatch_cases([&](SlurmJob& job) {
    fixture.complete_job(job);
    fixture.write_records(job, 1, "n2", {7});
  });
  CHECK(fixture.format_submissions() == "n[1-3]");
  CHECK(fixture.format_attempts(0) == "pass");
  CHECK(fixture.format_attempts(1) == "bad_exit_status");
  CHECK(fixture.format_attempts(2) == "pass");
}

TEST_CASE("dispatcher: a failure on every node of a wide job is repeated in narrow jobs") {
  RunnerFixture fixture(2);
  fixture.settings.nodes_per_job = 2;
  fixture.dispatch_cases([&](SlurmJob& job) { fixture.complete_job(job, fixture.get_job(job).is_wide() ? 1 : 0); });
  CHECK(fixture.format_submissions() == "n[1-2] n1 n2");
  CHECK(fixture.format_attempts(0) == "pass");
}

TEST_CASE("dispatcher: a wide job that is pending for a fifth of max_wait is narrowed") {
  RunnerFixture fixture(2);
  fixture.settings.nodes_per_job = 2;
  fixture.settings.max_wait = 20s;
  fixture.dispatch_cases([&](SlurmJob& job) {
    if (!fixture.get_job(job).is_wide()) fixture.complete_job(job);
  });
  CHECK(fixture.format_submissions() == "n[1-2] n1 n2");
  CHECK(fixture.clock.elapsed >= 4s);
  CHECK(fixture.format_attempts(1) == "pass");
}

}  // namespace slurm_rt
