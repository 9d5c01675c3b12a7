#include <doctest/doctest.h>

#include "monitor_fixture.h"

namespace slurm_rt::service {
namespace {

TEST_CASE_FIXTURE(MonitorFixture, "an idle cycle makes three requests") {
  run_cycle();
  controller.requests.clear();
  CHECK_FALSE(run_cycle());
  CHECK(join(controller.requests, " ") == "load_partitions load_nodes load_reservations");
}

TEST_CASE_FIXTURE(MonitorFixture, "the controller alert is raised once, and cleared by a response") {
  controller.before_request = [](const std::string&) { throw SystemError("connection refused"); };
  run_cycle();
  CHECK(sink.events == "alert controller");
  run_cycle();
  CHECK(sink.events == "");
  controller.before_request = nullptr;
  run_cycle();
  CHECK(sink.events == "alert_over controller");
}

TEST_CASE_FIXTURE(MonitorFixture, "no node is tested while the state cannot be saved") {
  store.is_full = true;
  run_cycle();
  CHECK(get_runs() == "");
  CHECK(sink.events == "alert disk");
  store.is_full = false;
  run_cycle();
  CHECK(get_runs() == "sweep n[1-8]");
  CHECK(sink.events == "alert_over disk");
}

TEST_CASE_FIXTURE(MonitorFixture, "no node is tested if the stored state is of another cluster") {
  store.saved_state = {.cluster_name = "other"};
  run_cycle();
  CHECK(get_runs() == "");
  CHECK(sink.events == "alert cluster");
}

TEST_CASE_FIXTURE(MonitorFixture, "a failed cancellation raises an alert and is repeated in the next cycle") {
  worker.response_hooks[WorkerRequest::Kind::cancel_jobs] = [](WorkerResponse& response) {
    response = {.error = "timed out"};
  };
  run_cycle();
  CHECK(get_alert("jobs") == "jobs may be left in the queue: timed out");
  worker.response_hooks.clear();
  run_cycle();
  CHECK(sink.events == "alert_over jobs");
}

TEST_CASE_FIXTURE(MonitorFixture, "a stored alert of an unknown kind is kept, unless its suite group was removed") {
  store.saved_state = {.cluster_name = "test", .alerts = {{"newer_kind", "a"}, {"tests:removed", "b"}}};
  CHECK(run_once() == ExitStatus::system_error);
  CHECK(store.saved_state->alerts == AlertMessages{{"newer_kind", "a"}});
}

TEST_CASE_FIXTURE(MonitorFixture, "--once sweeps every node and passes") {
  settings.max_testing = CountOrPercent{4};
  CHECK(run_once() == ExitStatus::passed);
  CHECK(get_runs() == "sweep n[1-4], sweep n[5-8]");
}

TEST_CASE_FIXTURE(MonitorFixture, "--once fails after a drain, and does not retest that node") {
  settings.retest_after = 0s;
  worker.failing_nodes = {"n2"};
  CHECK(run_once() == ExitStatus::failed);
  CHECK(get_runs() == "sweep n[1-8]");
}

TEST_CASE_FIXTURE(MonitorFixture, "the heartbeat continues during a long poll interval, which a stop request ends") {
  settings.poll = 1h;
  restart_monitor();
  std::stop_source stop_source;
  clock.after_sleep = [&] {
    CHECK(monitor->get_heartbeat_age() <= 1min);
    if (clock.elapsed >= 20min) stop_source.request_stop();
  };
  monitor->run_loop(stop_source.get_token());
  CHECK(clock.elapsed == 20min);
}

TEST_CASE_FIXTURE(MonitorFixture, "the status counts nodes by their last result and shows the next retest") {
  worker.failing_nodes = {"n2"};
  controller.get_node("n8").state.base = NodeState::Base::allocated;
  run_cycle(0s);
  run_cycle();
  const ClusterStatus status = monitor->get_status();
  CHECK(status.suite_groups.at(0).fresh_count == 6);
  CHECK(status.suite_groups.at(0).stale_count == 1);
  CHECK_FALSE(status.suite_groups.at(0).oldest_tested_at.has_value());
  CHECK(to_seconds(status.drained_nodes.at(0).retest_at.value() - kNow) == 600);
}

}  // namespace
}  // namespace slurm_rt::service
