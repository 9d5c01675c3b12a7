#include "slurm_rt/policy/drain_decision.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

namespace slurm_rt {
namespace {

using Base = NodeState::Base;
using Decision = DrainDecision::Kind;

DrainOwner make_check_owner(const std::string& name) {
  return {DrainOwner::Kind::check, name};
}

Node make_drained_node(const std::string& reason, std::uint32_t other_flags = 0) {
  return {"n1", {Base::idle, NodeState::drain | other_flags}, reason};
}

Decision evaluate_gpu_undrain(const std::string& reason, std::uint32_t other_flags = 0) {
  return evaluate_request(make_drained_node(reason, other_flags), UndrainRequest{make_check_owner("gpu")}).kind;
}

TEST_CASE("a failing node is drained in any in-service state") {
  const DrainRequest request{{.owner = make_check_owner("gpu"), .message = "7 of\n8"}};
  for (const NodeState state : {NodeState{Base::mixed, NodeState::planned}, NodeState{Base::idle, NodeState::planned},
                                NodeState{Base::idle, NodeState::maintenance | NodeState::reserved},
                                NodeState{Base::allocated, NodeState::completing}}) {
    // Slurm 24.11 keeps the reason of a node that was undrained.
    CHECK(evaluate_request({"n1", state, "old fan"}, request).reason == "slurm-rt:check:gpu: 7 of 8");
  }
}

TEST_CASE("only the owner can undrain a node") {
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu: 7 of 8") == Decision::undrain);
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu") == Decision::undrain);
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu2: x") == Decision::drained_by_other);
  CHECK(evaluate_gpu_undrain("slurm-rt:test:gpu: x") == Decision::drained_by_other);
  CHECK(evaluate_gpu_undrain("ann: was slurm-rt:check:gpu: x") == Decision::drained_by_other);
}

TEST_CASE("a node that is held, is to be rebooted or has an invalid registration is not undrained") {
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu (held): x") == Decision::held);
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu: x", NodeState::reboot_requested) == Decision::reboot_pending);
  CHECK(evaluate_gpu_undrain("slurm-rt:check:gpu: x", NodeState::invalid_reg) == Decision::invalid_registration);
}

TEST_CASE("an undrain with an expected reason requires exactly that reason") {
  const UndrainRequest request{make_check_owner("gpu"), "slurm-rt:check:gpu: x"};
  CHECK(evaluate_request(make_drained_node("slurm-rt:check:gpu: x"), request).kind == Decision::undrain);
  CHECK(evaluate_request(make_drained_node("slurm-rt:check:gpu: x, ticket 7"), request).kind ==
        Decision::reason_changed);
}

TEST_CASE("a drain replaces another only if it names that owner or is held") {
  const Node node = make_drained_node("slurm-rt:check:gpu: x");
  DrainRequest request{{make_check_owner("disk")}};
  CHECK(evaluate_request(node, request).kind == Decision::already_drained);
  request.replaced_owner = make_check_owner("gpu");
  CHECK(evaluate_request(node, request).kind == Decision::drain);
  const DrainRequest held{{.owner = make_check_owner("disk"), .is_held = true}};
  CHECK(evaluate_request(node, held).kind == Decision::drain);
  CHECK(evaluate_request(make_drained_node("slurm-rt:test:t: x"), held).kind == Decision::already_drained);
}

TEST_CASE("a restored drain replaces only states that could end without an administrator") {
  const DrainRequest request = make_restore_request({"n1", "slurm-rt:test:t: old"}).request;
  const DrainDecision while_down = evaluate_request({"n1", {Base::down}, "Not responding"}, request);
  CHECK(while_down.kind == Decision::drain_while_down);
  CHECK(while_down.reason == "Not responding");
  CHECK(evaluate_request(make_drained_node("slurm-rt:check:gpu: 7 of 8"), request).reason == "slurm-rt:test:t: old");
  CHECK_FALSE(evaluate_request(make_drained_node("slurm-rt:check:gpu (held): 7 of 8"), request).is_write());
  CHECK_FALSE(evaluate_request({"n1", {Base::down}, "new DIMM"}, request).is_write());
  CHECK_FALSE(evaluate_request(make_drained_node("Not responding"), request).is_write());
}

TEST_CASE("only the unheld drain of a test is returnable") {
  CHECK(get_returnable_owner(make_drained_node("slurm-rt:test:t: x")).value().name == "t");
  CHECK_FALSE(get_returnable_owner(make_drained_node("slurm-rt:test:t (held): x")));
  CHECK_FALSE(get_returnable_owner(make_drained_node("slurm-rt:check:t: x")));
  CHECK_FALSE(get_returnable_owner({"n1", {Base::idle}, "slurm-rt:test:t: x"}));
}

TEST_CASE("no request changes a node that someone else removed from service") {
  CHECK(rc::check([](std::uint32_t flags, bool is_down, bool is_held, const std::string& reason) {
    const Node node{"n1", {is_down ? Base::down : Base::idle, is_down ? flags : flags | NodeState::drain}, reason};
    RC_ASSERT(
        !evaluate_request(node, DrainRequest{{make_check_owner("a"), is_held}, make_check_owner("b")}).is_write());
    RC_ASSERT(!evaluate_request(node, UndrainRequest{make_check_owner("a")}).is_write());
  }));
}

TEST_CASE("a reason parses back to its owner and hold, for any name and message") {
  CHECK(rc::check([](const std::string& name, const std::string& message, bool is_held) {
    const DrainOwner owner{DrainOwner::Kind::test, "t" + name};
    const std::string text = format_drain_reason({owner, is_held, message});
    RC_ASSERT(text == sanitize_text(text, 5000));
    RC_ASSERT(parse_drain_reason(text) == std::optional(DrainReason{owner, is_held, sanitize_text(message, 300)}));
    RC_ASSERT(evaluate_request(make_drained_node(text), UndrainRequest{owner}).is_write() == !is_held);
  }));
}

}  // namespace
}  // namespace slurm_rt
