// Fuzz targets for the values of command-line options.

#include <algorithm>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/units.h"
#include "slurm_rt/model/constraint.h"
#include "slurm_rt/model/job_size.h"
#include "slurm_rt/model/state_filter.h"
#include "targets.h"

namespace slurm_rt::fuzz {

void fuzz_hostlist(std::string_view input) {
  const Strings hosts = expand_hostlist(input);
  const std::string& first = hosts.at(0);
  const std::string& middle = hosts[hosts.size() / 2];
  const std::string& last = hosts.back();
  for (const auto& host : {first, middle, last, first + "0", last.substr(1)}) {
    assert_invariant(hostlist_contains(input, host) == std::ranges::contains(hosts, host),
                     "hostlist_contains agrees with expand_hostlist");
  }
  assert_invariant(first == last || is_host_less(first, last) != is_host_less(last, first),
                   "is_host_less orders any two distinct hosts");
  const bool is_ascending = is_host_less(first, middle);
  assert_invariant(
      hosts.size() < 3 || is_ascending != is_host_less(middle, last) || is_ascending == is_host_less(first, last),
      "is_host_less is transitive");
}

void fuzz_state_filter(std::string_view input) {
  const StateFilter filter(input);
  const StateFilter reparsed = assert_accepted([&] { return StateFilter(filter.get_text()); });
  for (const NodeState state :
       {NodeState{NodeState::Base::idle}, NodeState{NodeState::Base::mixed, NodeState::drain}}) {
    assert_invariant(filter.matches(state, Readiness::later) == reparsed.matches(state, Readiness::later),
                     "the text of a filter parses to an equivalent filter");
  }
}

void fuzz_constraint(std::string_view input) {
  const Constraint parsed(input);
  assert_invariant(assert_accepted([&] { return Constraint(parsed.get_text()); }).get_text() == parsed.get_text(),
                   "the text of a constraint parses to the same text");
  assert_invariant(parsed.matches(parsed.get_features()), "a constraint matches the set of its features");
  assert_invariant(!parsed.matches({}), "a constraint does not match the empty set");
}

void fuzz_sbatch_options(std::string_view input) {
  JobOptions options;
  options.add_arguments(split(input, "\n"));
  JobOptions reparsed;
  for (const auto& entry : options.values) {
    if (entry.first != "gres" || !entry.second.empty()) {
      assert_accepted([&] { reparsed.set_option(entry.first, entry.second); });
    }
    assert_invariant(reparsed.get_text(entry.first) == entry.second, "a stored value parses to itself");
  }
  assert_invariant(get_requested_node_count(options).value_or(1) > 0, "the node count is positive");
}

void fuzz_units(std::string_view input) {
  const std::string_view value_type = take_until(input, ' ');
  if (value_type == "time") {
    const std::string formatted = format_duration(parse_duration(input));
    assert_accepted([&] { return parse_duration(formatted); });
  } else if (value_type == "size") {
    assert_invariant(!format_bytes(parse_bytes(input)).empty(), "a formatted size is not empty");
  } else if (value_type == "quota") {
    const CountOrPercent amount = CountOrPercent::parse(input);
    assert_invariant(!amount.is_percent || amount.resolve_count(10) <= 10,
                     "a percentage resolves to at most the total");
  } else {
    for (const Gres& gres : Gres::parse_list(input)) assert_invariant(!gres.name.empty(), "a GRES has a name");
  }
}

}  // namespace slurm_rt::fuzz
