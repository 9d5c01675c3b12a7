#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <random>
#include <set>

#include "simulated_run.h"
#include "slurm_rt/plan/groups.h"

namespace slurm_rt {
namespace {

SimulatedRun::AttemptFunction make_faulty_test(const NodeIds& faulty_nodes) {
  return [faulty_nodes](const NodeIds& group) {
    return make_failure_if(std::ranges::any_of(faulty_nodes, [&](NodeId node) { return has_node(group, node); }));
  };
}

NodeIds generate_nodes(unsigned count, unsigned size) {
  const auto generated = *rc::gen::container<std::set<NodeId>>(count, rc::gen::resize(100, rc::gen::inRange(0U, size)));
  return {generated.begin(), generated.end()};
}

TEST_CASE("one faulty node among 1,024 is isolated in two rounds") {
  for (const unsigned group : {2U, 3U, 16U}) {
    SimulatedRun simulation(1024, group);
    CHECK(simulation.run_rounds(make_faulty_test({700})) == 2);
    CHECK(simulation.get_nodes(Verdict::fail) == NodeIds{700});
    CHECK(simulation.get_nodes(Verdict::pass).size() == 1023);
  }
}

TEST_CASE("if no group passes, other groups are tried") {
  SimulatedRun simulation(3, 2);
  simulation.run_rounds(make_faulty_test({1}));
  CHECK(simulation.get_nodes(Verdict::fail) == NodeIds{1});
  CHECK(simulation.get_nodes(Verdict::pass) == NodeIds{0, 2});
}

TEST_CASE("a slow group is diagnosed against the first round's peers") {
  SimulatedRun simulation(12, 2, {make_peers_metric()});
  simulation.run_rounds([](const NodeIds& group) { return make_measured_attempt(has_node(group, 5) ? 50 : 100); });
  CHECK(simulation.get_nodes(Verdict::fail) == NodeIds{5});
  CHECK(simulation.get_nodes(Verdict::pass).size() == 11);
}

TEST_CASE("the partner of a node that died is tested again") {
  SimulatedRun simulation(6, 2);
  simulation.run_rounds([](const NodeIds& group) {
    return has_node(group, 2) ? Attempt{.status = Status::fail, .faulty_nodes = {2}} : Attempt{Status::pass};
  });
  CHECK(simulation.get_nodes(Verdict::fail) == NodeIds{2});
  CHECK(simulation.get_nodes(Verdict::pass).size() == 5);
}

TEST_CASE("an untested round fails no node and keeps the partners' verdicts") {
  SimulatedRun simulation(8, 2);
  unsigned call_count = 0;
  const unsigned rounds = simulation.run_rounds([&](const NodeIds& group) {
    return ++call_count <= 4 ? make_failure_if(group[0] == 0) : Attempt{Status::untested};
  });
  CHECK(rounds == 3);
  CHECK(simulation.get_nodes(Verdict::suspect) == NodeIds{0, 1});
  CHECK(simulation.get_nodes(Verdict::pass).size() == 6);
}

TEST_CASE("an outage that starts during the run fails no node") {
  for (unsigned passing_count = 1; passing_count < 8; ++passing_count) {
    SimulatedRun simulation(15, 2);
    unsigned call_count = 0;
    simulation.run_rounds([&](const NodeIds&) { return make_failure_if(++call_count > passing_count); });
    CHECK(simulation.get_nodes(Verdict::fail).empty());
    CHECK(!simulation.get_nodes(Verdict::suspect).empty());
  }
}

TEST_CASE("no healthy node fails and no faulty node passes, and two healthy groups leave no suspect") {
  CHECK(rc::check([] {
    const auto group = *rc::gen::inRange(2U, 6U);
    const auto size = group + *rc::gen::inRange(0U, 50U);
    const NodeIds faulty_nodes = generate_nodes(*rc::gen::inRange(0U, size / 3 + 1), size);
    SimulatedRun simulation(size, group);
    std::size_t healthy_group_count = 0;
    for (const Case& planned : simulation.cluster.plan.cases)
      healthy_group_count += make_faulty_test(faulty_nodes)(planned.nodes).status == Status::pass ? 1 : 0;
    simulation.run_rounds(make_faulty_test(faulty_nodes));
    for (const NodeId node : simulation.get_nodes(Verdict::fail)) RC_ASSERT(has_node(faulty_nodes, node));
    for (const NodeId node : simulation.get_nodes(Verdict::pass)) RC_ASSERT(!has_node(faulty_nodes, node));
    if (healthy_group_count < 2) return;
    RC_ASSERT(simulation.get_nodes(Verdict::fail) == faulty_nodes);
    RC_ASSERT(simulation.get_nodes(Verdict::suspect).empty());
  }));
}

TEST_CASE("neither a faulty link nor an unreliable node fails another node") {
  CHECK(rc::check([] {
    const auto group = *rc::gen::inRange(2U, 5U);
    const auto size = group + *rc::gen::inRange(2U, 12U);
    const NodeIds link_nodes = generate_nodes(2, size);
    SimulatedRun linked(size, group);
    linked.run_rounds([&](const NodeIds& nodes) {
      return make_failure_if(has_node(nodes, link_nodes[0]) && has_node(nodes, link_nodes[1]));
    });
    RC_ASSERT(linked.get_nodes(Verdict::fail).empty());

    std::mt19937 random(*rc::gen::arbitrary<unsigned>());
    SimulatedRun unreliable(size, group);
    unreliable.run_rounds(
        [&](const NodeIds& nodes) { return make_failure_if(has_node(nodes, link_nodes[0]) && random() % 3 > 0); });
    for (const NodeId node : unreliable.get_nodes(Verdict::fail)) RC_ASSERT(node == link_nodes[0]);
  }));
}

TEST_CASE("a group that repeatedly fails only together is a link, and its members are suspects") {
  SimulatedRun simulation(8, 2);
  simulation.run_rounds([](const NodeIds& nodes) { return make_failure_if(nodes == NodeIds{2, 3}); });
  REQUIRE(simulation.results.links.size() == 1);
  CHECK(simulation.results.links[0].nodes == NodeIds{2, 3});
  CHECK(simulation.get_nodes(Verdict::suspect) == NodeIds{2, 3});
}

TEST_CASE("all pairs are tried once, in rounds that share no node") {
  for (unsigned size = 2; size < 12; ++size) {
    NodeIds nodes(size);
    std::ranges::iota(nodes, 10);
    const auto pairs = make_all_pairs(nodes);
    CHECK(pairs.size() == size * (size - 1) / 2);
    CHECK(std::set(pairs.begin(), pairs.end()).size() == pairs.size());
    std::set<NodeId> in_round;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (i % (size / 2) == 0) in_round.clear();
      for (const NodeId node : pairs[i]) CHECK(in_round.insert(node).second);
    }
  }
}

}  // namespace
}  // namespace slurm_rt
