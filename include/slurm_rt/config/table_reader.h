#pragma once

// Typed reading of TOML tables, which collects errors with their source locations.

#include <functional>
#include <optional>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/strings.h"
#include "slurm_rt/base/units.h"
#include "slurm_rt/config/toml_value.h"

namespace slurm_rt {

// Collects configuration errors without duplicates, so that one UsageError reports all of them.
class ErrorList {
 public:
  void add_error(const std::string& message);
  void add_error(const TomlValue& origin, std::string_view message);
  [[nodiscard]] bool empty() const { return messages_.empty(); }
  // True if callers should stop searching for errors.
  [[nodiscard]] bool is_full() const { return messages_.size() >= kMaxErrorCount; }
  void throw_if_any() const;  // throws a UsageError with one line per error

  // Runs `action`. If it throws UsageError, adds that error at the location of `origin`.
  template <class Action>
  void catch_errors(const TomlValue& origin, Action&& action) {
    try {
      action();
    } catch (const UsageError& error) {
      add_error(origin, error.what());
    }
  }

 private:
  static constexpr std::size_t kMaxErrorCount = 1000;

  Strings messages_;
  std::set<std::string> seen_;
};

// Typed access to one table. An invalid value adds an error to the ErrorList and is read as absent. The destructor adds
// an "unknown key" error for each key of the table that was not requested.
class TableReader {
 public:
  // Expands each string before it is parsed. std::nullopt means that the value is not known yet; it is read as absent.
  using Expander = std::function<std::optional<std::string>(const std::string&)>;

  TableReader(const TomlValue& table, ErrorList& errors, Expander expand = {});
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  ~TableReader();

  [[nodiscard]] const TomlValue& get_table() const { return table_; }
  [[nodiscard]] ErrorList& get_errors() const { return errors_; }
  [[nodiscard]] bool has_key(std::string_view key) const { return table_.find(key) != nullptr; }

  // Marks `key` as known. Returns its value, or null if it is absent.
  const TomlValue* take_value(std::string_view key);
  void allow_unknown_keys() { allows_unknown_keys_ = true; }
  void require_key(std::string_view key);
  // Adds an error at the location of `key`, or of the table if `key` is absent.
  void add_error(std::string_view key, std::string_view message);

  std::optional<std::string> read_string(std::string_view key);
  std::optional<std::int64_t> read_integer(std::string_view key, std::int64_t min, std::int64_t max);
  std::optional<double> read_number(std::string_view key);
  std::optional<bool> read_boolean(std::string_view key);
  std::optional<Duration> read_duration(std::string_view key);
  // Returns one of `choices`, which must be lower-case. The input is case-insensitive.
  std::optional<std::string> read_choice(std::string_view key, const Strings& choices);
  Strings read_strings(std::string_view key);

  // Passes the text of a scalar of any type to `parse`, which throws UsageError if it is invalid.
  template <class Parse>
  auto read_parsed(std::string_view key, Parse&& parse) {
    std::optional<decltype(parse(std::string()))> result;
    if (const TomlValue* value = take_value(key))
      visit_scalar(*value, [&](const std::string& text) { result = parse(text); });
    return result;
  }

  // A UsageError from one of these callbacks is added at the location of the value.
  using StringCallback = std::function<void(const std::string&)>;
  using ValueCallback = std::function<void(const TomlValue&)>;
  using TableCallback = std::function<void(TableReader&)>;
  void visit_scalar(const TomlValue& value, const StringCallback& callback);
  void visit_string(const TomlValue& value, const StringCallback& callback);
  void visit_table(const TomlValue& value, const TableCallback& callback);
  void for_each_item(std::string_view key, const ValueCallback& callback);  // of a list
  void for_each_entry(std::string_view key,
                      const ValueCallback& callback);  // of a table with arbitrary keys
  void for_each_string(std::string_view key, const StringCallback& callback);
  void for_each_table(std::string_view key, const TableCallback& callback);  // of [[key]]
  void read_table(std::string_view key, const TableCallback& callback);

 private:
  bool check_type(const TomlValue& value, TomlValue::Type type, std::string_view type_description);

  const TomlValue& table_;
  ErrorList& errors_;
  Expander expand_;
  std::vector<bool> is_taken_;  // parallel to table_.items
  std::string requested_keys_;  // one per line; the candidates for suggestions
  bool allows_unknown_keys_ = false;
  int initial_exception_count_ = std::uncaught_exceptions();
};

}  // namespace slurm_rt
