#include "slurm_rt/diagnosis/outlier_detector.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>

#include <random>

#include "simulated_run.h"

namespace slurm_rt {
namespace {

void run_with_values(SimulatedRun& simulation, const std::vector<double>& values) {
  simulation.run_rounds([&](const NodeIds& nodes) { return make_measured_attempt(values.at(nodes[0])); });
}

TEST_CASE("a value fails only in the worse direction and beyond the tolerance") {
  const std::vector<double> values = {100, 100, 100, 100, 100, 90, 110, 89, 111};
  SimulatedRun higher(9, 1, {make_peers_metric()});
  run_with_values(higher, values);
  CHECK(higher.get_nodes(Verdict::fail) == NodeIds{7});
  CHECK(higher.results.cases[7].error_code == ErrorCode::peer_outlier);
  // Stored drain reasons are parsed by this wording.
  CHECK(higher.results.nodes[7].reason == "t: m 89 GB/s, 11% below the median of 9 like nodes");
  SimulatedRun lower(9, 1, {make_peers_metric(Metric::Better::lower)});
  run_with_values(lower, values);
  CHECK(lower.get_nodes(Verdict::fail) == NodeIds{8});
}

TEST_CASE("with a median of zero, any worse value fails") {
  SimulatedRun simulation(5, 1, {make_peers_metric(Metric::Better::lower)});
  run_with_values(simulation, {0, 0, 0, 0, 3});
  CHECK(simulation.results.nodes[4].reason == "t: m 3 GB/s, above the median of 5 like nodes");
}

TEST_CASE("if half of the nodes are slow, they are inconclusive suspects") {
  SimulatedRun simulation(6, 1, {make_peers_metric()});
  run_with_values(simulation, {100, 100, 100, 50, 50, 50});
  CHECK(simulation.get_nodes(Verdict::suspect) == NodeIds{3, 4, 5});
  CHECK(simulation.results.cases[3].error_code == ErrorCode::comparison_inconclusive);
}

TEST_CASE("neither repeats nor nodes of another type count as peers") {
  SimulatedRun simulation(5, 1, {make_peers_metric()});
  simulation.cluster.plan.nodes[0].type_index = 1;
  simulation.run.apply_event(RoundAdded{0, {{0, {1}, {}, 1}, {0, {2}, {}, 1}}});
  run_with_values(simulation, {100, 100, 100, 100, 1});
  CHECK(simulation.get_nodes(Verdict::pass).size() == 5);
  CHECK(simulation.results.cases[4].peer_comparison_skipped);
  CHECK(simulation.results.notes.size() == 1);
}

TEST_CASE("a node that passes the peer comparison is within the tolerance of their median") {
  CHECK(rc::check([] {
    const auto size = *rc::gen::inRange(5U, 40U);
    const auto generated = *rc::gen::container<std::vector<int>>(size, rc::gen::inRange(-50, 200));
    const std::vector<double> values(generated.begin(), generated.end());
    SimulatedRun simulation(size, 1, {make_peers_metric()});
    run_with_values(simulation, values);
    const double median = compute_baseline(values).median;
    for (NodeId id = 0; id < size; ++id) {
      const bool is_within_tolerance = median - values[id] <= 0.1 * std::abs(median) + 1e-6;
      RC_ASSERT((simulation.results.nodes[id].verdict == Verdict::pass) == is_within_tolerance);
    }
    RC_ASSERT(simulation.get_nodes(Verdict::fail).size() * 2 < size);
  }));
}

TEST_CASE("a history comparison requires three runs of the same node") {
  SimulatedRun simulation(2, 1, {{.name = "m", .better = Metric::Better::higher, .history = 0.1}});
  simulation.cluster.baselines =
      Baselines{.history = {{.node = 0, .metric = "m", .baseline = {.median = 100, .sample_count = 3}},
                            {.node = 1, .metric = "m", .baseline = {.median = 100, .sample_count = 2}}}};
  run_with_values(simulation, {50, 50});
  CHECK(simulation.results.cases[0].error_code == ErrorCode::history_outlier);
  CHECK(simulation.results.cases[1].status == Status::pass);
  CHECK(simulation.results.cases[1].history_comparison_skipped);
}

// Prints the table of docs/performance.md.
TEST_CASE("false alarms and misses on seeded clusters stay within their bounds") {
  for (const unsigned size : {5U, 16U, 200U}) {
    for (const double slowdown : {0.15, 0.30}) {
      std::mt19937 random(size);
      std::normal_distribution noise(1.0, 0.02);
      const unsigned slow_count = size == 5 ? 1 : size == 16 ? 2 : 10;
      const unsigned run_count = 10'000 / size;
      std::map<std::pair<bool, Verdict>, unsigned> counts;
      for (unsigned i = 0; i < run_count; ++i) {
        SimulatedRun simulation(size, 1, {make_peers_metric()});
        simulation.run_rounds([&](const NodeIds& nodes) {
          return make_measured_attempt(noise(random) * (nodes[0] < slow_count ? 1 - slowdown : 1));
        });
        for (NodeId id = 0; id < size; ++id) ++counts[{id < slow_count, simulation.results.nodes[id].verdict}];
      }
      const unsigned false_alarms = counts[{false, Verdict::fail}] + counts[{false, Verdict::suspect}];
      const unsigned misses = counts[{true, Verdict::pass}];
      MESSAGE(fmt::format("{} nodes, {} slow by {}%: {} false alarms in {}; {} missed and {} suspect in {}", size,
                          slow_count, slowdown * 100, false_alarms, run_count * (size - slow_count), misses,
                          counts[{true, Verdict::suspect}], run_count * slow_count));
      CHECK(false_alarms <= 2);
      CHECK(misses <= (slowdown > 0.2 ? 0 : run_count * slow_count / 20));
    }
  }
}

}  // namespace
}  // namespace slurm_rt
