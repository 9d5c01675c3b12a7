#include "slurm_rt/node_control/node_state_manager.h"

#include <doctest/doctest.h>

#include "support/fake_clock.h"
#include "support/fake_controller.h"

namespace slurm_rt {
namespace {

using ChangeKind = NodeChange::Kind;

constexpr const char* kDrainReason = "slurm-rt:test:disk: exit status 1";

// Not an Error, so no handler of the code under test runs.
struct SimulatedCrash {};

// Keeps what was synced apart from what a crash would lose.
struct MemoryChangeLog final : NodeChangeLog {
  std::vector<NodeChange> changes;
  std::size_t synced_count = 0;
  bool has_reservation = false;
  bool is_disk_full = false;

  void append_change(NodeChange change) override { changes.push_back(std::move(change)); }
  void set_reservation_state(bool may_exist) override { has_reservation = may_exist; }
  void sync() override {
    if (is_disk_full) throw SystemError("disk full");
    synced_count = changes.size();
  }
  [[nodiscard]] const std::vector<NodeChange>& get_changes() const override { return changes; }
};

// n1 and n2 are return candidates, and n3 is their partner.
struct ReturnFixture {
  FakeController controller{5};
  FakeClock clock;
  MemoryChangeLog log;
  NodeStateManager manager{controller, clock, {}};
  ReturnBatch batch{"return", {"n1", "n2", "n3"}, {{"n1", kDrainReason}, {"n2", kDrainReason}}};
  std::string preparation_error;

  ReturnFixture() {
    for (const auto& [node, reason] : batch.candidates) controller.set_drained(node, reason);
  }

  // n1 passes its retest, and n2 does not.
  void run_transaction(const std::function<void()>& during_retest = [] {}) {
    const auto evaluate = [](const ReturnCandidate& candidate) -> std::optional<NodeDrainRequest> {
      if (candidate.node == "n1") return std::nullopt;
      return make_restore_request(candidate);
    };
    manager.run_return_transaction(batch, batch.candidates, "tester", log, [&](const auto& preparation) {
      preparation_error = preparation.error_or("");
      during_retest();
      return evaluate;
    });
  }

  void fail_request(const std::string& prefix) {
    controller.before_request = [prefix](const std::string& request) {
      if (request.starts_with(prefix)) throw SystemError("timeout");
    };
  }

  bool is_drained(const std::string& node) { return controller.get_node(node).state.has_any_flag(NodeState::drain); }

  [[nodiscard]] Strings get_write_requests() const {
    Strings writes = controller.requests;
    std::erase_if(writes, [](const std::string& request) { return request.starts_with("load_"); });
    return writes;
  }

  void drain_nodes(const Strings& nodes) {
    std::vector<NodeDrainRequest> drains;
    for (const auto& node : nodes) drains.push_back({node, {parse_drain_reason(kDrainReason).value()}});
    manager.drain_nodes(drains, [&](NodeChange change) { log.append_change(std::move(change)); });
  }
};

TEST_CASE_FIXTURE(ReturnFixture, "a return reserves first and deletes the reservation last") {
  run_transaction();
  CHECK(get_write_requests() ==
        Strings{"create_reservation", "undrain_node n1", "undrain_node n2", "drain_node n2", "delete_reservation"});
  CHECK_FALSE(is_drained("n1"));
  CHECK(controller.get_node("n2").reason == kDrainReason);
  CHECK(log.changes.back().kind == ChangeKind::returned);
  CHECK_FALSE(log.has_reservation);
}

TEST_CASE("after a crash at any request, a bad node is drained or reserved, and recovery drains it") {
  ReturnFixture complete;
  complete.run_transaction();
  for (std::size_t crash_index = 1; crash_index <= complete.controller.requests.size(); ++crash_index) {
    CAPTURE(crash_index);
    ReturnFixture site;
    site.controller.before_request = [&](const std::string&) {
      if (site.controller.requests.size() == crash_index) throw SimulatedCrash();
    };
    CHECK_THROWS_AS(site.run_transaction(), SimulatedCrash);
    if (!site.is_drained("n2")) CHECK(site.controller.cluster.reservations.size() == 1);

    site.log.changes.resize(site.log.synced_count);
    site.manager.finish_return_transaction(site.batch, site.log);
    CHECK(site.is_drained("n2"));
    CHECK(site.controller.get_node("n2").reason == kDrainReason);
    CHECK(site.controller.cluster.reservations.empty());
  }
}

TEST_CASE_FIXTURE(ReturnFixture, "a transaction that crashed in its retest can run again") {
  CHECK_THROWS_AS(run_transaction([] { throw SimulatedCrash(); }), SimulatedCrash);
  controller.requests.clear();
  run_transaction();
  CHECK(get_write_requests() == Strings{"drain_node n2", "delete_reservation"});
  CHECK_FALSE(is_drained("n1"));
}

TEST_CASE_FIXTURE(ReturnFixture, "nothing is written when the change log cannot be synced") {
  log.is_disk_full = true;
  run_transaction();
  CHECK(preparation_error == "disk full");
  CHECK(get_write_requests().empty());
}

TEST_CASE_FIXTURE(ReturnFixture, "no node is undrained when the reservation cannot be created") {
  fail_request("create_reservation");
  run_transaction();
  CHECK(preparation_error == "timeout");
  CHECK(is_drained("n1"));
  CHECK(log.changes.empty());
}

TEST_CASE_FIXTURE(ReturnFixture, "no node is undrained when the reservation lacks a node") {
  controller.cluster.reservations = {{.name = "return", .nodes = "n[1-2]"}};
  run_transaction();
  CHECK(get_write_requests() == Strings{"delete_reservation"});
  CHECK_FALSE(preparation_error.empty());
}

TEST_CASE_FIXTURE(ReturnFixture, "a candidate whose reason was edited is not undrained") {
  controller.set_drained("n1", std::string(kDrainReason) + ", ticket 7");
  run_transaction();
  CHECK(is_drained("n1"));
  CHECK(log.changes.at(0).kind == ChangeKind::unchanged);
}

TEST_CASE_FIXTURE(ReturnFixture, "a drain by an administrator during the retest is kept") {
  run_transaction([&] {
    controller.set_drained("n1", "new fan");
    controller.set_drained("n2", "new DIMM");
  });
  CHECK(controller.get_node("n1").reason == "new fan");
  CHECK(controller.get_node("n2").reason == "new DIMM");
  CHECK_FALSE(std::ranges::contains(log.changes, ChangeKind::returned, &NodeChange::kind));
}

TEST_CASE_FIXTURE(ReturnFixture, "a node that goes down during the retest is drained with Slurm's reason") {
  run_transaction([&] { controller.get_node("n2") = {"n2", {NodeState::Base::down}, "Not responding"}; });
  CHECK(is_drained("n2"));
  CHECK(controller.get_node("n2").reason == "Not responding");
  CHECK(log.changes.at(2).is_drained_while_down);
}

TEST_CASE_FIXTURE(ReturnFixture, "the reservation stays when a failed node cannot be drained again") {
  fail_request("drain_node");
  CHECK_THROWS_AS(run_transaction(), SystemError);
  CHECK(controller.cluster.reservations.size() == 1);
  CHECK(log.has_reservation);
}

TEST_CASE_FIXTURE(ReturnFixture, "deleting a reservation that has a job times out after 30 s") {
  controller.jobs = {{.state = SlurmJob::State::running}};
  CHECK_THROWS_AS(run_transaction(), SystemError);
  CHECK(to_seconds(clock.elapsed) == 30);
  CHECK(log.has_reservation);
}

TEST_CASE_FIXTURE(ReturnFixture, "a node that cannot be read is not written") {
  fail_request("load_node n3");
  CHECK_THROWS_AS(drain_nodes({"n3", "n[4-5]", "n4"}), SystemError);
  CHECK(get_write_requests() == Strings{"drain_node n4"});
  CHECK(log.changes.at(0).kind == ChangeKind::failed);
  CHECK(log.changes.at(2).kind == ChangeKind::drained);
}

TEST_CASE_FIXTURE(ReturnFixture, "draining stops after three consecutive errors") {
  fail_request("load_node");
  CHECK_THROWS_WITH(drain_nodes({"n1", "n2", "n3", "n4", "n5"}), "5 nodes could not be drained: timeout");
  CHECK(controller.requests.size() == 3);
}

TEST_CASE_FIXTURE(ReturnFixture, "an unwritable audit log prevents a drain unless it has a failure handler") {
  const DrainRequest request{parse_drain_reason(kDrainReason).value()};
  AuditLog audit_log{.file = "/dev/full"};
  CHECK_THROWS_AS(write_node_state(controller, audit_log, "n3", request), SystemError);
  CHECK_FALSE(is_drained("n3"));

  std::string unwritten_line;
  audit_log.on_write_failure = [&](const std::string& line, const SystemError&) { unwritten_line = line; };
  write_node_state(controller, audit_log, "n3", request);
  CHECK(is_drained("n3"));
  CHECK(unwritten_line.contains(R"("action": "drain")"));
}

}  // namespace
}  // namespace slurm_rt
