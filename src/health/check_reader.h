// Reads the forms of setting that several check types share from a [[check]] table.
#pragma once

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/health/criteria.h"

namespace slurm_rt::health {

enum class PercentPolicy { rejected, allowed };  // whether a limit may be a percentage

// An invalid value is added to the errors of `table` and read as absent.
class CheckReader {
 public:
  explicit CheckReader(TableReader& check_table) : table(check_table) {}

  // Reads the keys NAME, min_NAME, max_NAME and NAME_below.
  Range read_range(const std::string& name, Unit unit = Unit::count, PercentPolicy percent = PercentPolicy::rejected);
  TextPattern read_pattern(std::string_view key);
  std::vector<TextPattern> read_patterns(std::string_view key);
  std::vector<Regex> read_regexes(std::string_view key);
  LinePatterns read_line_patterns();  // `expect` and `reject`
  Strings read_paths();               // `path`, which is required
  Strings read_devices();             // `devices`: "eth0", "ib[0-7]" or "mlx5_[0-3]:1"
  // Calls `callback` for the value of `key` or, if that is a list, for each item.
  void for_each_value(std::string_view key, const TableReader::StringCallback& callback);

  // Adds an error that suggests `example` unless read_range() has found a key: such a check would always pass.
  void require_limit(std::string_view example);

  TableReader& table;

 private:
  bool has_limit_ = false;
};

// Both throw UsageError.
Amount parse_amount(const std::string& text, Unit unit, PercentPolicy percent);
std::string parse_absolute_path(const std::string& text);

}  // namespace slurm_rt::health
