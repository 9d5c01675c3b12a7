#include "slurm_rt/plan/selection.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>

namespace slurm_rt {

TEST_CASE("each node is selected or has an exclusion reason, and idle is a subset of avail") {
  CHECK(rc::check([] {
    ClusterSnapshot cluster;
    cluster.controller_time = 100;
    cluster.node_types = {{.features = {"a"}}, {.features = {"b"}}};
    for (int i = 1; i <= 9; ++i) {
      const NodeState state{static_cast<NodeState::Base>(*rc::gen::element(2, 2, 2, 1, 3, 5)),
                            *rc::gen::arbitrary<bool>() ? 0 : 1U << *rc::gen::inRange(0, 18)};
      cluster.nodes.push_back({fmt::format("n{}", i), state, "", *rc::gen::inRange(0U, 2U)});
    }
    cluster.partitions = {{.name = "p", .nodes = "n[1-7]", .is_default = true}, {.name = "q", .nodes = "n[6-9]"}};
    cluster.reservations = {{.name = "r", .nodes = "n[2-3]", .start = *rc::gen::element(50, 150), .end = 200}};
    JobOptions options;
    options.add_arguments(*rc::gen::container<Strings>(
        2, rc::gen::element<std::string>("-C a", "-x n1", "-w n[1-8]", "-p q,p", "--reservation r")));

    const NodeSelection idle = select_nodes(cluster, options, StateFilter("idle"), false);
    const NodeSelection avail = select_nodes(cluster, options, StateFilter("avail"), false);
    const NodeSelection all = select_nodes(cluster, options, StateFilter("all"), false);
    for (const NodeSelection* selection : {&idle, &avail, &all}) {
      const auto empty_reason_count = std::ranges::count(selection->exclusion_reasons, "");
      RC_ASSERT(selection->nodes.size() == static_cast<std::size_t>(empty_reason_count));
    }
    for (const SelectedNode& node : idle.nodes) RC_ASSERT(avail.exclusion_reasons[node.id].empty());
    for (const SelectedNode& node : all.nodes)
      RC_ASSERT(avail.exclusion_reasons[node.id].empty() == node.unavailable_reason.empty());
    for (const SelectedNode& node : avail.nodes) {
      RC_ASSERT(!cluster.nodes[node.id].state.has_any_flag(NodeState::drain | NodeState::powered_down));
      RC_ASSERT(cluster.nodes[node.id].state.base != NodeState::Base::down);
    }
  }));
}

}  // namespace slurm_rt
