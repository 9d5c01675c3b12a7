#include "slurm_rt/base/units.h"

#include <array>
#include <cmath>
#include <map>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/strings.h"

namespace slurm_rt {
namespace {

constexpr double kSecondsPerDay = 86400;

// Removes and returns the longest prefix of `characters`. Also removes the spaces after it.
std::string_view take_leading_characters(std::string_view& text, std::string_view characters) {
  const auto prefix = text.substr(0, text.find_first_not_of(characters));
  text = trim(text.substr(prefix.size()));
  return prefix;
}

std::optional<double> take_amount(std::string_view& text) {
  return parse_number(take_leading_characters(text, "0123456789."));
}

std::optional<double> parse_seconds_with_units(std::string_view text) {
  static const std::map<std::string_view, double> units = {
      {"ms", 0.001}, {"s", 1},       {"sec", 1},      {"secs", 1},    {"second", 1},   {"seconds", 1},
      {"m", 60},     {"min", 60},    {"mins", 60},    {"minute", 60}, {"minutes", 60}, {"h", 3600},
      {"hr", 3600},  {"hour", 3600}, {"hours", 3600}, {"d", 86400},   {"day", 86400},  {"days", 86400}};
  double seconds = 0;
  do {
    const auto amount = take_amount(text);
    const auto unit = units.find(take_leading_characters(text, "abcdefghijklmnopqrstuvwxyz"));
    if (!amount || unit == units.end()) return std::nullopt;
    seconds += *amount * unit->second;
  } while (!text.empty());
  return seconds;
}

std::optional<double> parse_slurm_seconds(std::string_view text) {
  std::vector<double> fields;
  bool has_days = false;
  while (true) {
    const auto field = parse_number(take_leading_characters(text, "0123456789"));
    if (!field) return std::nullopt;
    fields.push_back(*field);
    if (text.empty()) break;
    if (text[0] == '-' && fields.size() == 1) {
      has_days = true;
    } else if (text[0] != ':') {
      return std::nullopt;
    }
    text.remove_prefix(1);
  }
  if (fields.size() > (has_days ? 4U : 3U)) return std::nullopt;
  constexpr std::array<double, 4> kWeights = {kSecondsPerDay, 3600, 60, 1};
  std::size_t weight = has_days ? 0 : kWeights.size() - fields.size();
  double seconds = 0;
  for (const double field : fields) seconds += field * kWeights.at(weight++);
  return seconds;
}

Duration parse_bounded_duration(std::string_view text, double max_days, std::string_view max_description) {
  const std::string input = to_lower(trim(text));
  if (const auto number = parse_number(input); number && *number > 0) {
    throw UsageError("'{0}' has no unit; write {0}s for seconds or {0}m for minutes", input);
  }
  const bool is_slurm_format = input.find_first_of(":-") != std::string::npos;
  const auto seconds = is_slurm_format ? parse_slurm_seconds(input) : parse_seconds_with_units(input);
  if (!seconds) throw UsageError("'{}' is not a duration; write it like 90s, 1h30m or 00:01:30", text);
  if (*seconds < 0.001 || *seconds > max_days * kSecondsPerDay) {
    throw UsageError("the duration '{}' must be above zero and at most {}", text, max_description);
  }
  return Duration(std::llround(*seconds * 1000));
}

}  // namespace

Duration parse_duration(std::string_view text) {
  return parse_bounded_duration(text, 366, "a year");
}

Duration parse_age(std::string_view text) {
  return parse_bounded_duration(text, 36'600, "a century");
}

std::string format_duration(Duration duration) {
  const auto ms = duration.count();
  if (ms < 1000) return fmt::format("{}ms", ms);
  if (ms < 60'000) return fmt::format("{:.3g}s", static_cast<double>(ms) / 1000);
  const auto format_part = [](std::int64_t amount, char unit) {
    return amount == 0 ? "" : fmt::format("{}{}", amount, unit);
  };
  return format_part(ms / 3'600'000, 'h') + format_part(ms / 60'000 % 60, 'm') + format_part(ms / 1000 % 60, 's');
}

std::uint64_t parse_bytes(std::string_view text, std::uint64_t default_unit_bytes) {
  const std::string input = to_lower(trim(text));
  std::string_view unit = input;
  const auto amount = take_amount(unit);
  auto scale = static_cast<double>(unit.empty() ? default_unit_bytes : 1);
  if (const auto power = std::string_view("kmgtpe").find(unit.empty() ? '?' : unit[0]); power != std::string::npos) {
    scale = std::pow(1024.0, power + 1);
    unit.remove_prefix(unit.substr(1) == "ib" ? 2 : 1);
  }
  if (!amount || !(unit.empty() || unit == "b") || *amount * scale >= 0x1p63) {
    throw UsageError("'{}' is not a size; write it like 512M or 16G", text);
  }
  return static_cast<std::uint64_t>(*amount * scale);
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return fmt::format("{:.4g} {}iB", amount, *prefix);
}

CountOrPercent CountOrPercent::parse(std::string_view text) {
  std::string_view unit = trim(text);
  const auto amount = take_amount(unit);
  const bool has_percent_sign = unit == "%";
  if (!amount ||
      (has_percent_sign ? *amount > 100 : !unit.empty() || *amount != std::floor(*amount) || *amount > 0x1p53)) {
    throw UsageError("'{}' is neither a count nor a percentage; write it like 3 or 10%", text);
  }
  return {.amount = *amount, .is_percent = has_percent_sign};
}

std::size_t CountOrPercent::resolve_count(std::size_t total) const {
  return static_cast<std::size_t>(is_percent ? amount * static_cast<double>(total) / 100 : amount);
}

}  // namespace slurm_rt
