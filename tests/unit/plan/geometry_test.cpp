#include "slurm_rt/plan/geometry.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <numeric>
#include <set>

namespace slurm_rt {
namespace {

TEST_CASE("a job gets the smallest node count that holds its tasks") {
  CHECK(rc::check([] {
    const unsigned tasks = *rc::gen::inRange(1U, 40'000U);
    const unsigned tasks_per_node = *rc::gen::inRange(1U, 65U);
    JobOptions options;
    options.set_option("ntasks", std::to_string(tasks));
    options.set_option("ntasks-per-node", std::to_string(tasks_per_node));
    const Geometry size = resolve_geometry(options, {.cpus = 64, .cores = 16}, {.whole_nodes = true});
    RC_ASSERT(size.tasks == tasks);
    RC_ASSERT(size.nodes * tasks_per_node >= tasks);
    RC_ASSERT((size.nodes - 1) * tasks_per_node < tasks);
    RC_ASSERT(size.cpus == size.nodes * 16U);
    RC_ASSERT(options.get_text("nodes") == std::to_string(size.nodes));
  }));
}

TEST_CASE("groups cover all nodes, and only the last group overlaps another") {
  CHECK(rc::check([] {
    NodeIds nodes(*rc::gen::inRange(1U, 100U));
    std::iota(nodes.rbegin(), nodes.rend(), 0);
    const unsigned size = *rc::gen::inRange<unsigned>(1, nodes.size() + 1);
    std::set<NodeId> covered;
    std::size_t member_count = 0;
    for (const NodeIds& group : cover_with_groups(nodes, size)) {
      RC_ASSERT(covered.size() < nodes.size());
      RC_ASSERT(std::set(group.begin(), group.end()).size() == size);
      covered.insert(group.begin(), group.end());
      member_count += size;
      RC_ASSERT(covered.size() == std::min(member_count, nodes.size()));
    }
    RC_ASSERT(covered == std::set(nodes.begin(), nodes.end()));
  }));
}

}  // namespace
}  // namespace slurm_rt
