#include "slurm_rt/config/table_reader.h"

#include <algorithm>
#include <cmath>

namespace slurm_rt {

void ErrorList::add_error(const std::string& message) {
  if (seen_.insert(message).second) messages_.push_back(message);
}

void ErrorList::add_error(const TomlValue& origin, std::string_view message) {
  add_error(sanitize_text(fmt::format("{}: {}", origin.get_location(), message)));
}

void ErrorList::throw_if_any() const {
  constexpr std::size_t kMaxReportedCount = 100;
  if (messages_.empty()) return;
  Strings lines = messages_;
  if (lines.size() > kMaxReportedCount) {
    lines.resize(kMaxReportedCount);
    lines.push_back(fmt::format("and {}{} more", is_full() ? "at least " : "", messages_.size() - kMaxReportedCount));
  }
  throw UsageError("{}", join(lines, "\n"));
}

TableReader::TableReader(const TomlValue& table, ErrorList& errors, Expander expand)
    : table_(table), errors_(errors), expand_(std::move(expand)), is_taken_(table.items.size()) {}

TableReader::~TableReader() {
  // After an exception, the remaining keys were never requested, but they may be valid.
  if (allows_unknown_keys_ || std::uncaught_exceptions() > initial_exception_count_) return;
  for (std::size_t i = 0; i < is_taken_.size(); ++i) {
    if (is_taken_[i]) continue;
    Strings known_keys;
    for (auto& key : split(requested_keys_, "\n")) {
      if (!std::ranges::contains(known_keys, key)) known_keys.push_back(std::move(key));
    }
    const TomlValue& item = table_.items[i];
    errors_.add_error(item, fmt::format("unknown key '{}'; {}", item.key, format_suggestion(item.key, known_keys)));
    if (errors_.is_full()) return;
  }
}

const TomlValue* TableReader::take_value(std::string_view key) {
  const TomlValue* value = table_.find(key);
  if (allows_unknown_keys_) return value;
  if (value != nullptr) is_taken_[value - table_.items.data()] = true;
  constexpr std::size_t kMaxRequestedKeyBytes = 4096;
  if (requested_keys_.size() < kMaxRequestedKeyBytes) requested_keys_.append(key).push_back('\n');
  return value;
}

void TableReader::require_key(std::string_view key) {
  if (take_value(key) == nullptr) errors_.add_error(table_, fmt::format("'{}' is missing; add it", key));
}

void TableReader::add_error(std::string_view key, std::string_view message) {
  const TomlValue* value = take_value(key);
  errors_.add_error(value != nullptr ? *value : table_, message);
}

bool TableReader::check_type(const TomlValue& value, TomlValue::Type type, std::string_view type_description) {
  if (value.type != type) errors_.add_error(value, fmt::format("'{}' must be {}", value.key, type_description));
  return value.type == type;
}

void TableReader::visit_scalar(const TomlValue& value, const StringCallback& callback) {
  errors_.catch_errors(value, [&] {
    if (!value.is_scalar()) throw UsageError("'{}' must be a single value", value.key);
    with_error_location(value.key, [&] {
      if (!expand_ || value.type != TomlValue::Type::string) {
        callback(value.text);
      } else if (const auto expanded = expand_(value.text)) {
        callback(*expanded);
      }
    });
  });
}

void TableReader::visit_string(const TomlValue& value, const StringCallback& callback) {
  if (check_type(value, TomlValue::Type::string, "a string, in quotes")) visit_scalar(value, callback);
}

void TableReader::visit_table(const TomlValue& value, const TableCallback& callback) {
  if (!check_type(value, TomlValue::Type::table, "a table of keys and values")) return;
  errors_.catch_errors(value, [&] {
    TableReader reader(value, errors_, expand_);
    callback(reader);
  });
}

void TableReader::for_each_item(std::string_view key, const ValueCallback& callback) {
  const TomlValue* list = take_value(key);
  if (list == nullptr || !check_type(*list, TomlValue::Type::list, "a list, in [ ]")) return;
  for (const auto& item : list->items) errors_.catch_errors(item, [&] { callback(item); });
}

void TableReader::for_each_entry(std::string_view key, const ValueCallback& callback) {
  const TomlValue* entries = take_value(key);
  if (entries == nullptr || !check_type(*entries, TomlValue::Type::table, "a table of keys and values")) return;
  for (const auto& entry : entries->items) errors_.catch_errors(entry, [&] { callback(entry); });
}

void TableReader::for_each_string(std::string_view key, const StringCallback& callback) {
  for_each_item(key, [&](const TomlValue& item) { visit_string(item, callback); });
}

void TableReader::for_each_table(std::string_view key, const TableCallback& callback) {
  if (const TomlValue* value = take_value(key); value != nullptr && value->type == TomlValue::Type::table) {
    add_error(key, fmt::format("write [[{0}]], with two brackets, above each {0}", key));
    return;
  }
  for_each_item(key, [&](const TomlValue& item) { visit_table(item, callback); });
}

void TableReader::read_table(std::string_view key, const TableCallback& callback) {
  if (const TomlValue* value = take_value(key)) visit_table(*value, callback);
}

std::optional<std::string> TableReader::read_string(std::string_view key) {
  std::optional<std::string> result;
  if (const TomlValue* value = take_value(key)) visit_string(*value, [&](const std::string& text) { result = text; });
  return result;
}

Strings TableReader::read_strings(std::string_view key) {
  Strings result;
  for_each_string(key, [&](const std::string& text) { result.push_back(text); });
  return result;
}

std::optional<std::int64_t> TableReader::read_integer(std::string_view key, std::int64_t min, std::int64_t max) {
  return read_parsed(key, [&](const std::string& text) {
    const auto value = parse_integer(text);
    if (!value || *value < min || *value > max) {
      throw UsageError("'{}' is not an integer from {} to {}", text, min, max);
    }
    return *value;
  });
}

std::optional<double> TableReader::read_number(std::string_view key) {
  return read_parsed(key, [](const std::string& text) {
    const auto value = parse_number(text);
    if (!value || !std::isfinite(*value)) throw UsageError("'{}' is not a number; write it like 1500.5", text);
    return *value;
  });
}

std::optional<bool> TableReader::read_boolean(std::string_view key) {
  return read_parsed(key, [](const std::string& text) {
    const auto word = to_lower(trim(text));
    if (word != "true" && word != "false") throw UsageError("write true or false, not '{}'", text);
    return word == "true";
  });
}

std::optional<Duration> TableReader::read_duration(std::string_view key) {
  return read_parsed(key, parse_duration);
}

std::optional<std::string> TableReader::read_choice(std::string_view key, const Strings& choices) {
  return read_parsed(key, [&](const std::string& text) {
    auto word = to_lower(trim(text));
    if (!std::ranges::contains(choices, word))
      throw UsageError("unknown value '{}'; {}", text, format_suggestion(word, choices));
    return word;
  });
}

}  // namespace slurm_rt
