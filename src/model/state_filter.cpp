#include "slurm_rt/model/state_filter.h"

#include <algorithm>
#include <map>
#include <utility>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

using Base = NodeState::Base;

constexpr std::uint32_t get_base_bit(Base base) {
  return 1U << std::to_underlying(base);
}

struct StateMask {
  std::uint32_t bases = ~0U;
  std::uint32_t flags = 0;
};

// Returns the state names that scontrol prints, and those that sinfo prints or accepts.
const std::map<std::string, StateMask>& get_state_masks() {
  static const auto names = [] {
    std::map<std::string, StateMask> masks;
    for (unsigned i = 0; i < NodeState::get_base_names().size(); ++i)
      masks[NodeState::get_base_names()[i]] = {.bases = 1U << i};
    for (unsigned i = 0; i < NodeState::get_flag_names().size(); ++i)
      masks[NodeState::get_flag_names()[i]] = {.flags = 1U << i};
    const std::uint32_t in_use = get_base_bit(Base::allocated) | get_base_bit(Base::mixed);
    masks["maintenance"].flags |= NodeState::reserved;
    masks["drained"] = {~in_use, NodeState::drain};
    masks["draining"] = {in_use, NodeState::drain};
    masks["failing"] = {in_use, NodeState::fail};
    for (const auto& [alias, name] : std::map<const char*, const char*>{{"alloc", "allocated"},
                                                                        {"mix", "mixed"},
                                                                        {"unk", "unknown"},
                                                                        {"futr", "future"},
                                                                        {"err", "error"},
                                                                        {"comp", "completing"},
                                                                        {"drng", "draining"},
                                                                        {"failg", "failing"},
                                                                        {"maint", "maintenance"},
                                                                        {"resv", "reserved"},
                                                                        {"plnd", "planned"},
                                                                        {"inval", "invalid_reg"},
                                                                        {"no_respond", "not_responding"},
                                                                        {"boot", "reboot_requested"},
                                                                        {"reboot", "reboot_requested"},
                                                                        {"pow_dn", "power_down"},
                                                                        {"pow_up", "powering_up"},
                                                                        {"dynamic", "dynamic_norm"},
                                                                        {"block", "blocked"}}) {
      masks[alias] = masks.at(name);
    }
    return masks;
  }();
  return names;
}

// Splits `text`. Throws UsageError if an item is empty, as in "idle|".
Strings split_nonempty(std::string_view text, std::string_view separators) {
  Strings items = split(text, separators);
  const auto separator_count = std::ranges::count_if(text, [&](char c) { return separators.contains(c); });
  if (items.size() != static_cast<std::size_t>(separator_count) + 1) {
    throw UsageError("a state is missing in '{}'; write it like idle, all or 'idle+drain|mixed'", text);
  }
  return items;
}

}  // namespace

StateFilter::StateFilter(std::string_view text) : text_(to_lower(trim(text))) {
  for (const auto& term : split_nonempty(text_, "|,")) terms_.push_back(parse_term(term));
}

StateFilter::Term StateFilter::parse_term(std::string_view text) {
  if (text == "all") return {Term::Keyword::all};
  if (text == "avail") return {Term::Keyword::avail};
  if (text == "idle") return {Term::Keyword::idle};
  Term term{.allows_other_flags = text.ends_with('*')};
  for (const auto& name : split_nonempty(text.substr(0, text.size() - (term.allows_other_flags ? 1 : 0)), "+")) {
    const auto entry = get_state_masks().find(name);
    if (name == "all" || name == "avail") throw UsageError("'{}' cannot be combined with + or *", name);
    if (entry == get_state_masks().end()) {
      Strings choices = {"all", "avail"};
      for (const auto& [choice, mask] : get_state_masks()) choices.push_back(choice);
      throw UsageError("unknown state '{}'; {}", name, format_suggestion(name, choices));
    }
    term.bases &= entry->second.bases;
    term.flags |= entry->second.flags;
  }
  if (term.bases == 0) throw UsageError("no node can be '{}' at once; separate alternatives with | or a comma", text);
  return term;
}

bool StateFilter::matches(NodeState state, Readiness readiness, std::uint32_t ignored_flags) const {
  ignored_flags |= NodeState::cloud | NodeState::dynamic_norm | NodeState::dynamic_future;
  return std::ranges::any_of(terms_, [&](const Term& term) {
    if (term.keyword == Term::Keyword::all) return true;
    if (term.keyword == Term::Keyword::avail) return readiness != Readiness::never;
    if (term.keyword == Term::Keyword::idle) return readiness == Readiness::now;
    return (term.bases & get_base_bit(state.base)) != 0 && (state.flags & term.flags) == term.flags &&
           (term.allows_other_flags || !state.has_any_flag(~(term.flags | ignored_flags)));
  });
}

}  // namespace slurm_rt
