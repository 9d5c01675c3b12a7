#include "slurm_rt/policy/return_requirements.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

Strings parse_comparisons(std::string_view reason) {
  return encode_comparisons(parse_return_requirements(reason).additional.comparisons);
}

TEST_CASE("a version 1 reason with every marker is parsed") {
  const auto requirements = parse_return_requirements(
      "slurm-rt:test:bw: (also failed: a b[n=1]; 5 in all) (outlier: a/peers c/history) in groups of 2: bw[x=1]: slow");
  CHECK(requirements.test == "bw");
  CHECK(requirements.group_size == 2);
  CHECK(requirements.additional.tests == std::set<std::string>{"a", "b[n=1]"});
  CHECK(requirements.additional.test_count == 5);
  CHECK(encode_comparisons(requirements.additional.comparisons) == Strings{"a/peers", "c/history"});
  CHECK(requirements.message == "in groups of 2: bw[x=1]: slow");
  CHECK(requirements.format_hint() == "its return takes a pass of bw[x=1] with --group 2");
}

TEST_CASE("the message of an outlier implies its comparison") {
  CHECK(parse_comparisons("slurm-rt:test:t: m 5, 50% below the median of 8 like nodes") == Strings{"t/peers"});
  CHECK(parse_comparisons("slurm-rt:test:t: m 5, 50% below the median of 3 past runs") == Strings{"t/history"});
  CHECK(parse_comparisons("slurm-rt:test:t: exit status 1").empty());
}

TEST_CASE("an implied comparison gets a marker only beside another marker") {
  const std::string message = "m 5, 50% below the median of 8 like nodes";
  CHECK(encode_return_requirements("t", message, {.comparisons = {{"t"}}}) == message);
  CHECK(encode_return_requirements("t", message, {.comparisons = {{"t"}}, .tests = {"u"}}) ==
        "(also failed: u) (outlier: t/peers) " + message);
}

TEST_CASE("tests that do not fit in the reason are counted") {
  const RequiredPasses required{.tests = {std::string(40, 'a'), std::string(40, 'b')}};
  CHECK(encode_return_requirements("t", "x", required) == "(also failed: " + std::string(40, 'a') + "; 3 in all) x");
}

TEST_CASE("only the same variant and group size repeat the case that failed") {
  const auto requirements = parse_return_requirements("slurm-rt:test:t: in groups of 2: t[n=1]: slow");
  const Task variant{.name = "t", .parameters = {{"n", "1"}}};
  CHECK(requirements.is_owner_case(variant, 2));
  CHECK_FALSE(requirements.is_owner_case(variant, 1));
  CHECK_FALSE(requirements.is_owner_case({.name = "t", .parameters = {{"n", "2"}}}, 2));
  CHECK_FALSE(requirements.is_owner_case({.role = Task::Role::build, .name = "t", .parameters = {{"n", "1"}}}, 2));
}

TEST_CASE("a pass without the required comparison leaves it unmet") {
  const Plan plan{.tasks = {{.name = "t"}}, .cases = {{}}};
  const RequiredPasses required{.comparisons = {{"t"}}, .tests = {"t", "u"}};
  const RequiredPasses compared = get_unmet_requirements(required, plan, {.cases = {{}}}, {0});
  CHECK(compared.comparisons.empty());
  CHECK(compared.tests == std::set<std::string>{"u"});
  const ClusterResults skipped{.cases = {{.peer_comparison_skipped = true}}};
  CHECK(get_unmet_requirements(required, plan, skipped, {0}).comparisons.size() == 1);
}

}  // namespace
}  // namespace slurm_rt
