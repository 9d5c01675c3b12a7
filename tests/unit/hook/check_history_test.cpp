#include "slurm_rt/hook/check_history.h"

#include <doctest/doctest.h>

#include "slurm_rt/health/health_file.h"

namespace slurm_rt::health {
namespace {

// `code` is Pass, Fail, Timeout, Unknown or Warn.
CheckResult make_result(const char* check, char code) {
  const std::map<char, CheckStatus> status_by_code = {{'P', CheckStatus::pass},
                                                      {'F', CheckStatus::fail},
                                                      {'T', CheckStatus::fail},
                                                      {'U', CheckStatus::unknown},
                                                      {'W', CheckStatus::warn}};
  return {.name = check, .status = status_by_code.at(code), .message = "message", .timed_out = code == 'T'};
}

CheckRun make_run(HookPhase phase, double start_seconds, double end_seconds, std::vector<CheckResult> results) {
  return {.phase = phase,
          .start_time = from_unix_seconds(start_seconds),
          .end_time = from_unix_seconds(end_seconds),
          .results = std::move(results)};
}

// A node with the checks "a" and "b", its hook and its controller.
struct SimulatedNode {
  explicit SimulatedNode(const std::string& settings = "")
      : config(parse_health_config(
            "[health]\n" + settings + "\n[[check]]\nname = 'a'\ntype = 'clock'\n[[check]]\nname = 'b'\ntype = 'clock'",
            "test")) {}

  // Runs the hook once for each result code, a minute apart. "b" passes if `b_codes` is empty. Returns
  // format_drain_owner() after each run.
  std::string run_hooks(std::string_view a_codes, std::string_view b_codes = "",
                        HookPhase phase = HookPhase::periodic) {
    std::string owners;
    for (std::size_t i = 0; i < a_codes.size(); ++i) {
      now += 60;
      const char b_code = b_codes.empty() ? 'P' : b_codes[i];
      const auto request =
          add_run(make_run(phase, now, now + 1, {make_result("a", a_codes[i]), make_result("b", b_code)}));
      if (request) apply_request(*request);
      owners += format_drain_owner();
    }
    return owners;
  }

  std::optional<NodeStateRequest> add_run(const CheckRun& run) {
    history.add_run(run, config);
    return history.get_state_request(run, config);
  }

  void apply_request(const NodeStateRequest& request) {
    if (const DrainDecision decision = evaluate_request(node, request); decision.is_write()) {
      const bool is_drain = std::holds_alternative<DrainRequest>(request);
      node.state.flags = is_drain ? NodeState::drain : 0U;
      node.reason = decision.reason;
      if (!is_drain) history.add_return(from_unix_seconds(now), config);
    }
    history.update_from_node(node);
  }

  // Returns "." for a node in service, or else the check that drained it, in upper case if the drain is held.
  [[nodiscard]] std::string format_drain_owner() const {
    const auto drain = get_own_drain(node);
    if (!drain) return ".";
    return drain->is_held ? to_upper(drain->owner.name) : drain->owner.name;
  }

  HealthConfig config;
  Node node{.name = "n1", .state = {NodeState::Base::idle}};
  CheckHistory history;
  double now = 1e9;
};

TEST_CASE("a node is drained only after drain_after consecutive failures") {
  CHECK(SimulatedNode("drain_after = 2").run_hooks("FPFFPPP") == "...aaa.");
}

TEST_CASE("a failure resets the pass count of a drained node") {
  CHECK(SimulatedNode().run_hooks("FPPFPPP") == "aaaaaa.");
}

TEST_CASE("a timeout drains only if it repeats") {
  CHECK(SimulatedNode().run_hooks("TPTTPPP") == "...aaa.");
}

TEST_CASE("a warning does not drain, and resets the pass count") {
  CHECK(SimulatedNode().run_hooks("WWFPPWPPP") == "..aaaaaa.");
}

TEST_CASE("an unknown result changes neither count") {
  CHECK(SimulatedNode("drain_after = 2").run_hooks("UUFUFPUUUPP") == "....aaaaaa.");
}

TEST_CASE("a flapping node is held until an administrator undrains it") {
  SimulatedNode simulation("resume_after = 1\nmax_resumes = 2");
  CHECK(simulation.run_hooks("FPFPFPPP") == "a.a.AAAA");

  simulation.history = {};  // a reboot
  simulation.history.update_from_node(simulation.node);
  CHECK(simulation.run_hooks("PPP") == "AAA");

  simulation.node.state.flags = 0;
  simulation.history.update_from_node(simulation.node);
  CHECK(simulation.run_hooks("FP") == "a.");
}

TEST_CASE("a return before flap_window does not count as flapping") {
  CHECK(SimulatedNode("resume_after = 1\nmax_resumes = 1\nflap_window = '90s'").run_hooks("FPPFP") == "a..a.");
}

TEST_CASE("a drain passes from a recovered check to a failing one without a gap") {
  CHECK(SimulatedNode("resume_after = 2").run_hooks("FFPPPP", "PFFFPP") == "aaabb.");
}

TEST_CASE("an unconfirmed failure of another check delays the undrain") {
  CHECK(SimulatedNode("resume_after = 1\ndrain_after = 2").run_hooks("FFPP", "PPFP") == ".aa.");
}

TEST_CASE("only periodic passes undrain a node") {
  SimulatedNode simulation("resume_after = 2");
  CHECK(simulation.run_hooks("FPPPP", "", HookPhase::epilog) == "aaaaa");
  CHECK(simulation.run_hooks("PP") == "a.");
}

TEST_CASE("the failures of overlapping runs count as one") {
  SimulatedNode simulation;
  simulation.add_run(make_run(HookPhase::prolog, 100, 105, {make_result("a", 'T')}));
  CHECK_FALSE(simulation.add_run(make_run(HookPhase::prolog, 101, 106, {make_result("a", 'T')})));
}

TEST_CASE("a pass that overlaps a failure does not reset the failure count") {
  SimulatedNode simulation("drain_after = 2");
  simulation.add_run(make_run(HookPhase::prolog, 100, 105, {make_result("a", 'F')}));
  simulation.add_run(make_run(HookPhase::prolog, 101, 106, {make_result("a", 'P')}));
  CHECK(simulation.history.counts.at("a").failure_count == 1);
}

TEST_CASE("a check that is still blocked counts again only after its timeout has elapsed") {
  SimulatedNode simulation;
  const auto add_timeout = [&](double time) {
    return simulation.add_run(make_run(HookPhase::epilog, time, time, {make_result("a", 'T')}));
  };
  CHECK_FALSE(add_timeout(105));
  CHECK_FALSE(add_timeout(106));
  CHECK_FALSE(add_timeout(109));
  CHECK(add_timeout(110));
}

TEST_CASE("an unknown check blocks the undrain only if its last result was a failure") {
  CHECK(SimulatedNode("resume_after = 1").run_hooks("FFPPP", "PFUUP") == "aaaa.");
  CHECK(SimulatedNode("resume_after = 1").run_hooks("FP", "UU") == "a.");
}

TEST_CASE("a check with hold replaces the drain of a check without it") {
  for (const char* a_codes : {"FFPPPP", "FPPPPP"}) {
    SimulatedNode simulation;
    simulation.config.checks[1].drain_rule.hold = true;
    CHECK(simulation.run_hooks(a_codes, "PFPPPP") == "aBBBBB");
  }
}

TEST_CASE("passing runs leave the history of a healthy node empty") {
  SimulatedNode simulation;
  simulation.run_hooks("PWP");
  CHECK(simulation.history == CheckHistory());
}

TEST_CASE("a partial pass does not reset the failure count") {
  SimulatedNode simulation("drain_after = 2");
  CheckResult partial_pass = make_result("a", 'P');
  partial_pass.is_partial = true;
  simulation.run_hooks("F");
  simulation.add_run(make_run(HookPhase::epilog, simulation.now + 10, simulation.now + 11, {partial_pass}));
  CHECK(simulation.run_hooks("F") == "a");
}

TEST_CASE("a drain that a test owns is not attributed to the check of the same name") {
  SimulatedNode simulation;
  simulation.run_hooks("FP");
  simulation.node.reason = "slurm-rt:test:a (held): slow";
  simulation.history.update_from_node(simulation.node);
  CHECK(simulation.history == CheckHistory());
}

}  // namespace
}  // namespace slurm_rt::health
