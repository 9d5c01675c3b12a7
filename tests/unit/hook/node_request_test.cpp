// The texts are those of release 0.2.0, whose programs must keep working with later ones.

#include "slurm_rt/hook/node_request.h"

#include <doctest/doctest.h>

#include "../health/fixture_tree.h"

namespace slurm_rt::health {
namespace {

constexpr const char* kQueryText = R"(errand_format = 1
node = "n1"
partitions = true
patience = '1500ms'
)";
constexpr const char* kDrainText = R"(errand_format = 1
node = "n1"
partitions = false
patience = '8000ms'
check = "gpu"
drain = true
message = "3 of 4"
hold = true
audit_log = "/run/audit.jsonl"
relieves = "disk"
)";
constexpr const char* kResponseText = R"(errand_format = 1
node = "n1"
drained = true
reason = "repair"
features = ["gpu", "ib"]
partitions = ["main"]
wrote = true
account = "drained n1"
)";

// Sends a query to a shell script that replaces slurm-rt.
NodeResponse send_to_script(const std::string& script) {
  const FixtureTree tree;
  const std::string program = tree.get_root() + "/slurm-rt";
  write_file_atomically(program, "#!/bin/sh\n" + script + "\n", 0755);
  return send_node_request(program, {}, {.node = "n1", .timeout = Duration(10'000)});
}

TEST_CASE("a query has no state request, and keeps its text") {
  const NodeRequest request = parse_node_request(kQueryText);
  CHECK(request.node == "n1");
  CHECK(request.needs_partitions);
  CHECK(request.timeout == Duration(1500));
  CHECK_FALSE(request.state_request);
  CHECK(format_node_request(request) == kQueryText);
}

TEST_CASE("a drain request carries its reason and replaced owner, and keeps its text") {
  const NodeRequest request = parse_node_request(kDrainText);
  const auto drain = std::get<DrainRequest>(request.state_request.value_or(UndrainRequest()));
  CHECK(format_drain_reason(drain.reason) == "slurm-rt:check:gpu (held): 3 of 4");
  CHECK(drain.replaced_owner == DrainOwner{DrainOwner::Kind::check, "disk"});
  CHECK(request.audit_log_path == "/run/audit.jsonl");
  CHECK(format_node_request(request) == kDrainText);
}

TEST_CASE("an undrain request is parsed as an undrain by the same check") {
  const std::string text =
      format_node_request({.node = "n1", .state_request = UndrainRequest{{.name = "gpu"}}, .timeout = Duration(1)});
  const auto undrain = std::get<UndrainRequest>(parse_node_request(text).state_request.value_or(DrainRequest()));
  CHECK(undrain.owner.format_prefix() == "slurm-rt:check:gpu");
}

TEST_CASE("a request that names a check without `drain` is rejected") {
  CHECK_THROWS_AS(parse_node_request(std::string(kQueryText) + "check = 'gpu'\n"), UsageError);
}

TEST_CASE("a response carries the node and its attributes, and keeps its text") {
  const NodeResponse response = parse_node_response(kResponseText);
  CHECK(response.node.state.flags == NodeState::drain);
  CHECK(response.node.reason == "repair");
  CHECK(response.attributes == NodeAttributes{.features = {"gpu", "ib"}, .partitions = {"main"}});
  CHECK(response.is_state_changed);
  CHECK(format_node_response(response) == kResponseText);
}

TEST_CASE("a warning before a response and an unknown key in it are ignored") {
  const std::string text = fmt::format("ld.so: warning\n{}later_key = 1\n", kResponseText);
  CHECK(parse_node_response(text).log_message == "drained n1");
}

TEST_CASE("a truncated response or another format version is rejected") {
  CHECK_THROWS_AS(parse_node_response("errand_format = 1\nnode = 'n1'\ndrained = false\n"), UsageError);
  CHECK_THROWS_AS(parse_node_response(replace_all(kResponseText, "format = 1", "format = 2")), UsageError);
}

TEST_CASE("the exit status of slurm-rt selects the error") {
  CHECK_THROWS_AS(send_to_script("exit 5"), UnknownNodeError);
  CHECK_THROWS_WITH(send_to_script("echo refused; exit 4"), "the request to the controller failed: refused");
  CHECK_THROWS_WITH(send_to_script("exit 127"), doctest::Contains("does not work (exit status 127)"));
}

}  // namespace
}  // namespace slurm_rt::health
