#include "slurm_rt/policy/drain_reason.h"

#include <fmt/format.h>

#include <algorithm>

namespace slurm_rt {
namespace {

constexpr std::string_view kHeldMarker = " (held)";
constexpr std::size_t kMaxCheckMessageBytes = 200;
constexpr std::size_t kMaxTestMessageBytes = 300;  // a test's message starts with its return requirements

std::string_view get_kind_prefix(DrainOwner::Kind kind) {
  return kind == DrainOwner::Kind::check ? "slurm-rt:check:" : "slurm-rt:test:";
}

}  // namespace

std::string encode_owner_name(std::string_view name) {
  std::string word = sanitize_text(name);
  std::ranges::replace(word, ' ', '_');
  if (word.ends_with(':')) word.back() = '_';
  return word;
}

std::string DrainOwner::format_prefix() const {
  return std::string(get_kind_prefix(kind)) + encode_owner_name(name);
}

std::string format_drain_reason(const DrainReason& reason) {
  const bool is_test = reason.owner.kind == DrainOwner::Kind::test;
  return fmt::format("{}{}: {}", reason.owner.format_prefix(), reason.is_held ? kHeldMarker : "",
                     sanitize_text(reason.message, is_test ? kMaxTestMessageBytes : kMaxCheckMessageBytes));
}

std::optional<DrainReason> parse_drain_reason(std::string_view text) {
  for (const auto kind : {DrainOwner::Kind::check, DrainOwner::Kind::test}) {
    if (!text.starts_with(get_kind_prefix(kind))) continue;
    text.remove_prefix(get_kind_prefix(kind).size());
    const bool is_held = text.substr(std::min(text.find(' '), text.size())).starts_with(kHeldMarker);
    std::string_view name = take_until(text, ' ');
    if (name.ends_with(':')) name.remove_suffix(1);
    if (name.empty()) return std::nullopt;
    if (is_held) take_until(text, ' ');
    return DrainReason{.owner = {kind, std::string(name)}, .is_held = is_held, .message = std::string(text)};
  }
  return std::nullopt;
}

std::optional<DrainReason> get_own_drain(const Node& node) {
  return node.state.has_any_flag(NodeState::drain) ? parse_drain_reason(node.reason) : std::nullopt;
}

}  // namespace slurm_rt
