#include "check_reader.h"

#include <cmath>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::health {

Amount parse_amount(const std::string& text, Unit unit, PercentPolicy percent) {
  const std::string_view input = trim(text);
  const bool is_percent = input.ends_with('%');
  const auto number = parse_number(input.substr(0, input.size() - (is_percent ? 1 : 0)));
  if (is_percent && percent == PercentPolicy::rejected) throw UsageError("'{}' cannot be a percentage here", text);
  if (!is_percent && number != 0) {
    if (unit == Unit::seconds) return {to_seconds(parse_duration(input))};
    if (unit == Unit::bytes && number) throw UsageError("'{0}' has no unit; write it like {0}M or {0}G", input);
    if (unit == Unit::bytes) return {static_cast<double>(parse_bytes(input))};
  }
  if (!number || !std::isfinite(*number) || *number < 0) throw UsageError("'{}' is not a number of 0 or more", text);
  if (is_percent && unit != Unit::number && *number > 100) throw UsageError("'{}' is over 100%", text);
  if (!is_percent && unit == Unit::count && *number != std::floor(*number)) {
    throw UsageError("'{}' is not a whole number", text);
  }
  return {*number, is_percent};
}

std::string parse_absolute_path(const std::string& text) {
  std::string path(trim(text));
  if (!path.starts_with('/')) throw UsageError("'{}' must be an absolute path", text);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

Range CheckReader::read_range(const std::string& name, Unit unit, PercentPolicy percent) {
  const auto read_limit = [&](const std::string& key) {
    has_limit_ |= table.has_key(key);
    return table.read_parsed(key, [&](const std::string& text) { return parse_amount(text, unit, percent); });
  };
  const auto exact = read_limit(name);
  const auto min = read_limit("min_" + name);
  const auto max = read_limit("max_" + name);
  const auto below = read_limit(name + "_below");
  if ((exact && (min || max || below)) || (max && below)) {
    table.add_error(
        name, fmt::format("'{}' has limits that overlap; set an exact value, or at most one lower and one upper limit",
                          name));
  }
  if (exact) return {.unit = unit, .min = exact, .max = exact};
  if (min && max && min->is_percent == max->is_percent && min->value > max->value) {
    table.add_error("min_" + name, fmt::format("min_{0} is above max_{0}, so the check could never pass", name));
  }
  return {.unit = unit, .min = min, .max = below ? below : max, .is_max_exclusive = below.has_value()};
}

void CheckReader::require_limit(std::string_view example) {
  if (has_limit_) return;
  table.get_errors().add_error(table.get_table(),
                               fmt::format("this check tests nothing; add a key such as {}", example));
}

void CheckReader::for_each_value(std::string_view key, const TableReader::StringCallback& callback) {
  const TomlValue* value = table.take_value(key);
  if (value == nullptr) return;
  if (value->type != TomlValue::Type::list) {
    table.visit_scalar(*value, callback);
    return;
  }
  if (value->items.empty()) table.add_error(key, fmt::format("'{}' is empty; add a value or remove the key", key));
  for (const auto& item : value->items) table.visit_scalar(item, callback);
}

TextPattern CheckReader::read_pattern(std::string_view key) {
  const auto parse_pattern = [](const std::string& text) { return TextPattern(std::string(trim(text))); };
  return table.read_parsed(key, parse_pattern).value_or(TextPattern());
}

std::vector<TextPattern> CheckReader::read_patterns(std::string_view key) {
  std::vector<TextPattern> patterns;
  for_each_value(key, [&](const std::string& text) { patterns.emplace_back(std::string(trim(text))); });
  return patterns;
}

std::vector<Regex> CheckReader::read_regexes(std::string_view key) {
  std::vector<Regex> regexes;
  for_each_value(key, [&](const std::string& text) { regexes.emplace_back(text); });
  return regexes;
}

LinePatterns CheckReader::read_line_patterns() {
  return {.expect = read_regexes("expect"), .reject = read_regexes("reject")};
}

Strings CheckReader::read_paths() {
  Strings paths;
  table.require_key("path");
  for_each_value("path", [&](const std::string& text) { paths.push_back(parse_absolute_path(text)); });
  return paths;
}

Strings CheckReader::read_devices() {
  constexpr std::size_t kMaxDeviceCount = 4096;
  Strings devices;
  for_each_value("devices", [&](const std::string& text) {
    const auto colon = std::min(text.find(':'), text.size());
    const std::string port_suffix(trim(text.substr(colon)));
    if (!port_suffix.empty() && !parse_integer(port_suffix.substr(1))) {
      throw UsageError("in '{}', only a port's number may follow ':'", text);
    }
    for (const auto& name : expand_hostlist(text.substr(0, colon))) devices.push_back(name + port_suffix);
    if (devices.size() > kMaxDeviceCount) throw UsageError("there are over {} devices", kMaxDeviceCount);
  });
  return devices;
}

}  // namespace slurm_rt::health
