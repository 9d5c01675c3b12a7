#include "slurm_rt/health/criteria.h"

#include <algorithm>
#include <cmath>

#include "slurm_rt/base/units.h"

namespace slurm_rt::health {

bool Range::is_exact() const {
  return min && max && min->value == max->value && min->is_percent == max->is_percent;
}

bool Range::contains(double value, double total, double tolerance) const {
  if (min && value + tolerance < min->resolve_value(total)) return false;
  if (!max) return true;
  const double limit = max->resolve_value(total);
  return is_max_exclusive ? value - tolerance < limit : value - tolerance <= limit;
}

std::string Range::format_amount(Amount amount) const {
  if (amount.is_percent) return fmt::format("{:.4g}%", amount.value);
  const bool fits_integer = amount.value >= 0 && amount.value < (unit == Unit::bytes ? 0x1p64 : 0x1p50);
  if (fits_integer && unit == Unit::bytes) return format_bytes(static_cast<std::uint64_t>(amount.value));
  if (fits_integer && unit == Unit::seconds) return format_duration(Duration(std::llround(amount.value * 1000)));
  return fmt::format("{}", amount.value);
}

std::string Range::format_limits() const {
  if (!max) return min ? "at least " + format_amount(*min) : "anything";
  if (!min) return (is_max_exclusive ? "below " : "at most ") + format_amount(*max);
  return is_exact() ? format_amount(*min) : fmt::format("{} to {}", format_amount(*min), format_amount(*max));
}

TextPattern::TextPattern(std::string input) : input_(std::move(input)), is_negated_(input_.starts_with('!')) {
  const std::string pattern = input_.substr(is_negated_ ? 1 : 0);
  if (pattern.empty()) throw UsageError("the pattern is empty; write a name, a glob, or re: and a regex");
  if (pattern.starts_with("re:")) {
    regex_ = std::make_shared<const Regex>(pattern.substr(3));
  } else {
    glob_ = pattern;
  }
}

bool TextPattern::matches_ignoring_negation(const std::string& text) const {
  return regex_ ? regex_->find_match(text).has_value() : matches_glob(glob_, text);
}

bool TextPattern::matches_text(const std::string& text) const {
  return !is_set() || matches_ignoring_negation(text) != is_negated_;
}

bool TextPattern::matches_any(const Strings& aliases) const {
  const auto matches_alias = [&](const std::string& alias) { return matches_ignoring_negation(alias); };
  return !is_set() || std::ranges::any_of(aliases, matches_alias) != is_negated_;
}

}  // namespace slurm_rt::health
