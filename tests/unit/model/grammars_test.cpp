#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/constraint.h"
#include "slurm_rt/model/job_options.h"
#include "slurm_rt/model/state_filter.h"

namespace slurm_rt {
namespace {

JobOptions parse_options(const Strings& arguments) {
  JobOptions options;
  options.add_arguments(arguments);
  return options;
}

}  // namespace

TEST_CASE("a constraint is evaluated strictly left to right") {
  CHECK(rc::check([] {
    const auto feature = rc::gen::element<std::string>("a", "b.1", "c-2");
    const auto node_features = *rc::gen::container<Strings>(2, feature);
    std::string text = *feature;
    bool expected = contains(node_features, text);
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
      const std::string separator = *rc::gen::element<std::string>("&", ",", "|", " | ");
      const std::string first = *feature;
      const std::string second = *feature;
      const bool is_grouped = *rc::gen::arbitrary<bool>();
      text += separator + (is_grouped ? fmt::format("({}|{})", first, second) : first);
      const bool is_met = contains(node_features, first) || (is_grouped && contains(node_features, second));
      expected = trim(separator) == "|" ? expected || is_met : expected && is_met;
    }
    RC_ASSERT(Constraint(text).matches(node_features) == expected);
  }));
}

TEST_CASE("a constraint that the controller rejects is a usage error") {
  for (const char* text : {"!a", "a&&b", "a||b", "a b", "(a", "a)", "((a))", "[[a]]", "a*", "a*0", ""}) {
    CHECK_THROWS_AS(Constraint{text}, UsageError);
  }
  CHECK(Constraint("[(a&b)*2&c*1]").get_features() == Strings{"a", "b", "c"});
}

TEST_CASE("a state's name matches that state, and with a star also further flags") {
  CHECK(rc::check([] {
    const auto generate_flag = [] { return 1U << *rc::gen::inRange<unsigned>(0, NodeState::get_flag_names().size()); };
    NodeState state{static_cast<NodeState::Base>(*rc::gen::inRange(0, 7)), generate_flag() | generate_flag()};
    if (state.has_any_flag(NodeState::maintenance)) state.flags |= NodeState::reserved;
    RC_PRE(!state.has_any_flag(NodeState::completing));
    const NodeState extended{state.base, state.flags | NodeState::completing};
    RC_ASSERT(StateFilter("down*|" + state.to_string()).matches(state, Readiness::never));
    RC_ASSERT(StateFilter(state.to_string()).matches({state.base, state.flags | NodeState::cloud}, Readiness::never));
    RC_ASSERT(!StateFilter(state.to_string()).matches(extended, Readiness::never));
    RC_ASSERT(StateFilter(state.to_string() + "*").matches(extended, Readiness::never));
  }));
}

TEST_CASE("a malformed state filter is a usage error") {
  for (const char* text : {"idel", "idle+", "|", "*", "idle+mixed", "all*", "idle**", "idle drain"}) {
    CHECK_THROWS_AS(StateFilter{text}, UsageError);
  }
}

TEST_CASE("every spelling of an option gives the same normal form") {
  const JobOptions expected = parse_options({"--time=2", "--account=my ops"});
  for (const Strings& arguments : std::vector<Strings>{{"time=90s", "A=my ops"},
                                                       {"t=00:01:30", "-A 'my ops'"},
                                                       {"-t2", "-A", "my ops"},
                                                       {" --Time 2 --account=\"my ops\" "}}) {
    CHECK(parse_options(arguments) == expected);
  }
  CHECK(parse_options({"mem=1.5G"}).get_number("mem") == 1536);
  CHECK(parse_options({"--nice=-5"}).get_number("nice") == -5);
  CHECK_THROWS_AS(parse_options({"comment=a\n#SBATCH --x"}), UsageError);
}

TEST_CASE("an override replaces mutually exclusive options, and constraints accumulate") {
  JobOptions options = parse_options({"--mem=1G -C a --exclusive"});
  options.merge_from(parse_options({"--mem-per-cpu=5 -C b"}));
  CHECK(options == parse_options({"--exclusive --mem-per-cpu=5 -C a -C b"}));
}

TEST_CASE("the parsers throw only UsageError for any input") {
  CHECK(rc::check([] {
    const auto piece = rc::gen::element<std::string>("-", "--", "w", "gres", "time", "=", " ", "'", "[", "]", "(", ")",
                                                     "1", ":", ",", "*", "|", "+", "idle");
    const std::string text = join(*rc::gen::scale(0.1, rc::gen::container<Strings>(piece)), "");
    const auto throws_only_usage_error = [](const auto& parse) {
      try {
        parse();
      } catch (const UsageError& error) {
        return *error.what() != '\0';
      }
      return true;
    };
    RC_ASSERT(throws_only_usage_error([&] { parse_options({text}); }));
    RC_ASSERT(throws_only_usage_error([&] { return Constraint(text); }));
    RC_ASSERT(throws_only_usage_error([&] { return StateFilter(text); }));
  }));
}

}  // namespace slurm_rt
