#include "slurm_rt/diagnosis/drain_requests.h"

#include <doctest/doctest.h>

#include "simulated_run.h"

namespace slurm_rt {
namespace {

std::size_t count_drains(const SimulatedRun& simulation) {
  return plan_run_drains(simulation.cluster, simulation.results, simulation.run.info.settings).drains.size();
}

TEST_CASE("all failed nodes are drained within the limit, and none beyond it") {
  for (const auto& [size, failing, drained] : {std::tuple(8U, 2U, 2U), {8, 3, 0}, {100, 10, 10}, {100, 11, 0}}) {
    SimulatedRun simulation(size);
    simulation.run_rounds([failing = failing](const NodeIds& nodes) { return make_failure_if(nodes[0] < failing); });
    CHECK(count_drains(simulation) == drained);
  }
}

TEST_CASE("untested nodes do not raise the drain limit") {
  SimulatedRun simulation(100);
  simulation.run_rounds(
      [](const NodeIds& nodes) { return nodes[0] < 10 ? make_failure_if(nodes[0] < 3) : Attempt{Status::untested}; });
  CHECK(count_drains(simulation) == 0);
}

TEST_CASE("a failure whose retry never ran is not drained") {
  SimulatedRun simulation(8);
  simulation.run_rounds([](const NodeIds& nodes) { return make_failure_if(nodes[0] == 0); });
  simulation.run.info.settings.retries = 1;
  CHECK(count_drains(simulation) == 0);
}

TEST_CASE("a run that was cut short drains only for a test that has passed somewhere") {
  for (const bool passed : {false, true}) {
    SimulatedRun simulation(8);
    simulation.cluster.stopped.emplace();
    simulation.run_rounds([&](const NodeIds& nodes) {
      return nodes[0] == 0 || passed ? make_failure_if(nodes[0] == 0) : Attempt{Status::untested};
    });
    CHECK(count_drains(simulation) == (passed ? 1 : 0));
  }
}

TEST_CASE("a node returns only by passing the test that drained it") {
  SimulatedRun simulation(3);
  simulation.run_rounds(
      [](const NodeIds& nodes) { return nodes[0] == 2 ? Attempt{Status::untested} : make_failure_if(nodes[0] == 1); });
  const auto evaluate_candidate = [&](const char* node, const char* reason) {
    return evaluate_return(simulation.cluster, simulation.results, {node, reason});
  };
  const auto get_restored_reason = [&](const char* node, const char* reason) {
    return format_drain_reason(evaluate_candidate(node, reason).value().request.reason);
  };
  CHECK(!evaluate_candidate("n0", "slurm-rt:test:t: old"));
  CHECK(get_restored_reason("n0", "slurm-rt:test:other: old") == "slurm-rt:test:other: old");
  CHECK(get_restored_reason("n1", "slurm-rt:test:t: old") == "slurm-rt:test:t: broken");
  CHECK(get_restored_reason("n1", "slurm-rt:test:other: old") == "slurm-rt:test:other: (also failed: t) old");
  CHECK(get_restored_reason("n2", "slurm-rt:test:t: old") == "slurm-rt:test:t: old");
}

}  // namespace
}  // namespace slurm_rt
