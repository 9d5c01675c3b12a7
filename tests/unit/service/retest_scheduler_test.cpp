#include <doctest/doctest.h>

#include "monitor_fixture.h"

namespace slurm_rt::service {
namespace {

// The first cycle has drained n2.
struct DrainedNodeFixture : MonitorFixture {
  DrainedNodeFixture() {
    settings.suites[0].interval = 24h;
    worker.failing_nodes = {"n2"};
    run_cycle();
    controller.requests.clear();
  }

  void reject_request(const std::string& rejected_request) {
    controller.before_request = [rejected_request](const std::string& request) {
      if (request == rejected_request) throw SystemError("timed out");
    };
  }
};

TEST_CASE_FIXTURE(DrainedNodeFixture, "a node that passes its retest is returned") {
  worker.failing_nodes.clear();
  CHECK_FALSE(run_cycle(599s));
  CHECK(run_cycle(1s));
  CHECK(get_runs() == "retest n2");
  CHECK(get_drained_nodes() == "");
  CHECK(sink.events == "return n2");
  CHECK(controller.cluster.reservations.empty());
  CHECK(store.saved_state->return_count == 1);
  CHECK_FALSE(run_cycle());
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a node that fails its retest is drained again for the new failure") {
  worker.response_hooks[WorkerRequest::Kind::retest] = [](WorkerResponse& response) {
    response.node_results[0].failed_test = "memory";
  };
  run_cycle(10min);
  CHECK(controller.get_node("n2").reason == "slurm-rt:test:memory: exit status 1");
  CHECK(controller.cluster.reservations.empty());
  CHECK(sink.events == "");
  CHECK(sink.log.contains("test: n2 stays drained: slurm-rt:test:memory: exit status 1\n"));
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "each failed retest doubles the delay before the next") {
  CHECK(run_cycle(10min));
  CHECK_FALSE(run_cycle(19min));
  CHECK(run_cycle(1min));
  CHECK_FALSE(run_cycle(39min));
  CHECK(run_cycle(1min));
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a drained node is retested at once after a reboot") {
  controller.cluster.controller_time = 5000;
  controller.get_node("n2").boot_time = 4990;
  run_cycle(1min);
  CHECK(get_runs() == "retest n2");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a pass in an unfinished retest does not return the node") {
  worker.failing_nodes.clear();
  worker.response_hooks[WorkerRequest::Kind::retest] = [](WorkerResponse& response) { response.is_finished = false; };
  CHECK_FALSE(run_cycle(10min));
  CHECK(controller.get_node("n2").reason == kDiskReason);
  CHECK(get_alert("tests:returns") == "the run was cancelled");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a node that the worker cannot retest is not reserved") {
  worker.response_hooks[WorkerRequest::Kind::plan_return] = [](WorkerResponse& response) {
    response.node_results = {{.node = "n2", .message = "no such test"}};
  };
  run_cycle(10min);
  CHECK_FALSE(std::ranges::contains(controller.requests, "create_reservation"));
  CHECK(sink.log.contains("test: n2 is not retested: no such test\n"));
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a retest includes the partners that the worker selects") {
  worker.response_hooks[WorkerRequest::Kind::plan_return] = [](WorkerResponse& response) {
    response.node_results.at(1).kind = NodeTestResult::Kind::partner;
  };
  run_cycle(10min);
  CHECK(get_runs() == "retest n[1-2]");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "report_only retests no node") {
  settings.report_only = true;
  CHECK_FALSE(run_cycle(1h));
  CHECK(get_runs() == "");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "the drain of a flapping node is held, and never retested") {
  settings.max_resumes = 1;
  worker.failing_nodes.clear();
  run_cycle(10min);
  worker.failing_nodes = {"n2"};
  run_cycle(24h);
  CHECK(sink.events == "hold n2");
  CHECK(controller.get_node("n2").reason == "slurm-rt:test:disk (held): exit status 1");
  CHECK_FALSE(run_cycle(2h));

  SUBCASE("an administrator's undrain resets the count of returns") {
    controller.undrain_node("n2");
    run_cycle();
    CHECK(sink.events == "drain n2");
  }
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a node stays drained if its reservation cannot be created") {
  reject_request("create_reservation");
  run_cycle(10min);
  CHECK_FALSE(std::ranges::contains(controller.requests, "undrain_node n2"));
  CHECK(get_alert("tests:returns") == "timed out");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "the reservation stays until the drain is restored") {
  reject_request("drain_node n2");
  run_cycle(10min);
  CHECK(controller.cluster.reservations.size() == 1);
  CHECK(sink.events == "alert reservation");
  controller.before_request = nullptr;
  run_cycle();
  CHECK(get_drained_nodes() == "n2");
  CHECK(controller.cluster.reservations.empty());
  CHECK(sink.events == "alert_over reservation");
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a restart after a crash in a retest cancels the jobs and restores the drain") {
  worker.failing_nodes.clear();
  worker.response_hooks[WorkerRequest::Kind::retest] = [](WorkerResponse&) { throw std::logic_error("crash"); };
  CHECK_THROWS_AS(run_cycle(10min), std::logic_error);
  CHECK(get_drained_nodes() == "");
  worker.cancel_count = 0;
  restart_monitor();
  CHECK_FALSE(run_cycle());
  CHECK(worker.cancel_count == 1);
  CHECK(controller.get_node("n2").reason == kDiskReason);
  CHECK(controller.cluster.reservations.empty());
  CHECK_FALSE(store.saved_state->may_have_reservation);
}

TEST_CASE_FIXTURE(DrainedNodeFixture, "a retest waits until the undrained node responds") {
  NodeState& state = controller.get_node("n2").state;
  controller.before_request = [&](const std::string& request) {
    if (request == "undrain_node n2") state.flags |= NodeState::not_responding;
  };
  clock.after_sleep = [&] { state.flags &= ~NodeState::not_responding; };
  run_cycle(10min);
  CHECK(get_runs() == "retest n2");
  CHECK_FALSE(state.has_any_flag(NodeState::not_responding));
}

TEST_CASE_FIXTURE(MonitorFixture, "an unknown reservation of the service raises an alert and is not deleted") {
  controller.create_reservation("slurm-rt-service-1", {"n1"}, "user");
  run_cycle();
  CHECK(sink.events == "alert stray_reservation");
  CHECK(controller.cluster.reservations.size() == 1);
}

}  // namespace
}  // namespace slurm_rt::service
