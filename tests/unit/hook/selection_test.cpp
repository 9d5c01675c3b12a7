#include "slurm_rt/hook/selection.h"

#include <doctest/doctest.h>

#include "../health/fixture_tree.h"

namespace slurm_rt::health {
namespace {

void write_slurm_conf(const FixtureTree& tree) {
  tree.write_file(
      "/slurm.conf",
      "ClusterName=Alpha\nNodeName=DEFAULT Features=old # a comment\nInclude %c-nodes.conf\n"
      "NodeSet=accel Feature=gpu\nPartitionName=DEFAULT Nodes=all\nPartitionName=all\npartitionname=none Nodes=\"\"\n"
      "PartitionName=big\tNodes=accel,n1 \\\n  MaxTime=60\nPartitionName=rest Nodes=\\\nn[2-3]");
  tree.write_file("/alpha-nodes.conf", "NodeName=n[1-2] CPUs=4\r\nNodeName=n3 Reason=ticket\\#7 Feature=\"gpu,ib\"");
}

TEST_CASE("a node's features and partitions are read from slurm.conf and its includes") {
  const FixtureTree tree;
  write_slurm_conf(tree);
  const auto format_attributes = [&](const std::string& node) {
    const auto attributes = read_attributes_from_slurm_conf(tree.get_root() + "/slurm.conf", node);
    return attributes ? join(attributes->features, ",") + " in " + join(attributes->partitions, ",") : "not found";
  };
  CHECK(format_attributes("n1") == "old in all,big");
  CHECK(format_attributes("n2") == "old in all,rest");
  CHECK(format_attributes("n3") == "gpu,ib in all,big,rest");
  CHECK(format_attributes("n4") == "not found");
  tree.write_file("/alpha-nodes.conf", "include slurm.conf");
  CHECK(format_attributes("n1") == "not found");
}

TEST_CASE("checks are selected by recently stored attributes, or else by slurm.conf") {
  const FixtureTree tree;
  write_slurm_conf(tree);
  const HealthConfig config = parse_health_config(R"(check = [{ name = "gpu", type = "clock", features = "gpu&ib" },
      { name = "prolog", type = "clock", contexts = "prolog" }, { name = "named", type = "clock", nodes = "n[3-9]" }])",
                                                  "test");
  HookState state;
  const auto format_selection = [&](const std::string& node) {
    const CheckContext context =
        make_check_context({{"SLURMD_NODENAME", node}}, HookPhase::periodic, tree.get_root() + "/slurm.conf");
    const CheckSelection selection = select_checks(config, context, state, HookPhase::periodic);
    Strings names;
    for (const Check* check : selection.checks) names.push_back(check->name);
    for (const auto& result : selection.unknown_results) names.push_back(result.name + "?");
    return join(names, " ");
  };
  CHECK(format_selection("n1").empty());
  CHECK(format_selection("n3") == "gpu named");
  CHECK(format_selection("n4") == "named gpu?");
  state = {.history = {.drained_by = "prolog"}, .attributes = {{"gpu", "ib"}}, .attributes_time = get_wall_time()};
  CHECK(format_selection("n1") == "gpu prolog");
  state.attributes_time = get_wall_time() - std::chrono::days(1);
  CHECK(format_selection("n1") == "prolog");
}

}  // namespace
}  // namespace slurm_rt::health
