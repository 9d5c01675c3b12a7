#include <doctest/doctest.h>

#include "monitor_fixture.h"

namespace slurm_rt::service {
namespace {

TEST_CASE_FIXTURE(MonitorFixture, "passing nodes are swept once for each interval") {
  CHECK(run_cycle());
  CHECK(get_runs() == "sweep n[1-8]");
  CHECK(worker.cancel_count == 1);
  CHECK_FALSE(run_cycle(53min));
  CHECK(run_cycle(2min));
  CHECK(get_runs() == "sweep n[1-8]");
  CHECK(sink.events == "");
}

TEST_CASE_FIXTURE(MonitorFixture, "a sweep has at most max_testing nodes, and only idle ones") {
  settings.max_testing = CountOrPercent{4};
  controller.get_node("n2").state.base = NodeState::Base::allocated;
  run_cycle();
  CHECK(get_runs() == "sweep n[1,3-5]");
  run_cycle();
  CHECK(get_runs() == "sweep n[6-8]");
}

TEST_CASE_FIXTURE(MonitorFixture, "a rebooted node is swept at once") {
  run_cycle();
  controller.cluster.controller_time = 5000;
  controller.get_node("n3").boot_time = 4990;
  run_cycle(1min);
  CHECK(get_runs() == "sweep n3");
}

TEST_CASE_FIXTURE(MonitorFixture, "a node that an administrator returns is swept at once") {
  run_cycle();
  controller.set_drained("n5", "replace DIMM");
  CHECK_FALSE(run_cycle());
  controller.undrain_node("n5");
  run_cycle();
  CHECK(get_runs() == "sweep n5");
}

TEST_CASE_FIXTURE(MonitorFixture, "a failed node is drained for its test") {
  worker.failing_nodes = {"n2"};
  run_cycle();
  CHECK(get_drained_nodes() == "n2");
  CHECK(controller.get_node("n2").reason == kDiskReason);
  CHECK(sink.events == "drain n2");
  CHECK(monitor->get_status().drain_count == 1);
}

TEST_CASE_FIXTURE(MonitorFixture, "a drain is saved before it is requested") {
  worker.failing_nodes = {"n2"};
  bool is_saved = false;
  controller.before_request = [&](const std::string& request) {
    if (request == "drain_node n2") is_saved = store.saved_state->drain_histories.at("n2").drained_at.has_value();
  };
  run_cycle();
  CHECK(is_saved);
}

TEST_CASE_FIXTURE(MonitorFixture, "an unconfirmed failure and a suspect node are not drained") {
  worker.response_hooks[WorkerRequest::Kind::sweep] = [](WorkerResponse& response) {
    response.node_results[0].kind = NodeTestResult::Kind::failed;
    response.node_results[1].kind = NodeTestResult::Kind::suspect;
  };
  run_cycle();
  CHECK(get_drained_nodes() == "");
  CHECK(sink.events == "suspect n2");
}

TEST_CASE_FIXTURE(MonitorFixture, "failures above the drain limit raise an alert, which passes clear") {
  worker.failing_nodes = {"n1", "n2", "n3"};
  run_cycle();
  CHECK(get_drained_nodes() == "");
  CHECK(sink.events == "alert cap");
  CHECK(get_alert("cap:smoke") ==
        "not draining: 3 of 8 tested nodes failed within 24h, which is over the cap of 2; the test or a shared system "
        "is the likely cause");
  worker.failing_nodes.clear();
  run_cycle(1min);
  run_cycle();
  CHECK(sink.events == "alert_over cap");
}

TEST_CASE_FIXTURE(MonitorFixture, "earlier drains count against the drain limit") {
  settings.retest_after = 1h;
  worker.failing_nodes = {"n1", "n2"};
  run_cycle();
  worker.failing_nodes = {"n3"};
  run_cycle(55min);
  CHECK(get_drained_nodes() == "n[1-2]");
  CHECK(sink.events == "alert cap");
}

TEST_CASE_FIXTURE(MonitorFixture, "a test that starts to fail everywhere drains no node within the drain limit") {
  controller.cluster = FakeController(100).cluster;
  settings.max_testing = CountOrPercent{100};
  run_cycle();
  settings.max_testing = CountOrPercent{3};
  worker.failing_nodes = {"n1", "n2", "n3"};
  run_cycle(1h);
  CHECK(get_drained_nodes() == "");
  CHECK(get_alert("cap:smoke").starts_with("not draining: the last 3 nodes all failed; "));
}

TEST_CASE_FIXTURE(MonitorFixture, "report_only publishes would_drain and changes no node") {
  settings.report_only = true;
  worker.failing_nodes = {"n2"};
  run_cycle();
  CHECK(sink.events == "would_drain n2");
  CHECK(get_drained_nodes() == "");
}

TEST_CASE_FIXTURE(MonitorFixture, "a node that goes down under test is drained only at its second failure") {
  worker.failing_nodes = {"n2"};
  Node& node = controller.get_node("n2");
  worker.response_hooks[WorkerRequest::Kind::sweep] = [&](WorkerResponse&) {
    node.state.base = NodeState::Base::down;
    node.reason = "Not responding";
  };
  run_cycle();
  CHECK(get_drained_nodes() == "");
  node.state.base = NodeState::Base::idle;
  run_cycle(1min);
  CHECK(get_drained_nodes() == "n2");
  CHECK(node.reason == "Not responding");
  CHECK(sink.events == "hold n2");
}

TEST_CASE_FIXTURE(MonitorFixture, "a rejected drain raises an alert, which a later drain clears") {
  worker.failing_nodes = {"n2"};
  controller.before_request = [](const std::string& request) {
    if (request == "drain_node n2") throw SystemError("Invalid user id");
  };
  run_cycle();
  CHECK(get_alert("drain") == "1 node could not be drained: Invalid user id");
  controller.before_request = nullptr;
  run_cycle(1min);
  CHECK(sink.events == "drain n2, alert_over drain");
}

TEST_CASE_FIXTURE(MonitorFixture, "an unfinished sweep drains no node and suspends its suite group for a minute") {
  worker.failing_nodes = {"n2"};
  worker.response_hooks[WorkerRequest::Kind::sweep] = [](WorkerResponse& response) { response.is_finished = false; };
  CHECK_FALSE(run_cycle());
  CHECK(get_drained_nodes() == "");
  CHECK(get_alert("tests:smoke") == "the run was cancelled");
  worker.response_hooks.clear();
  CHECK_FALSE(run_cycle(59s));
  CHECK(run_cycle(1s));
  CHECK(sink.events == "alert_over tests, drain n2");
}

TEST_CASE_FIXTURE(MonitorFixture, "the tests alert stays until the affected nodes have a result") {
  settings.max_testing = CountOrPercent{4};
  worker.response_hooks[WorkerRequest::Kind::sweep] = [](WorkerResponse& response) {
    response.error = "the job was refused";
    response.node_results[0].kind = NodeTestResult::Kind::untested;
  };
  run_cycle();
  CHECK(sink.events == "alert tests");
  worker.response_hooks.clear();
  run_cycle();
  CHECK(get_runs() == "sweep n[5-8]");
  CHECK(sink.events == "");
  run_cycle(1min);
  CHECK(sink.events == "alert_over tests");
}

TEST_CASE_FIXTURE(MonitorFixture, "a pass without a peer comparison counts only if no batch could have the peers") {
  worker.response_hooks[WorkerRequest::Kind::sweep] = [](WorkerResponse& response) {
    response.node_results[0].required_peer_count = 5;
    response.node_results[1].required_peer_count = 10;
  };
  run_cycle();
  const TestHistoryByNode& histories = store.saved_state->test_histories.at("smoke");
  CHECK_FALSE(histories.at("n1").tested_at.has_value());
  CHECK(histories.at("n2").tested_at.has_value());
}

}  // namespace
}  // namespace slurm_rt::service
