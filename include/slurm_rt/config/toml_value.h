#pragma once

// The TOML document model. It hides toml++ from all other code.

#include <memory>
#include <string>
#include <vector>

#include "slurm_rt/base/files.h"

namespace slurm_rt {

inline constexpr std::size_t kMaxConfigBytes = 16 << 20;

// A TOML value that keeps its file and line when copied, so that an error in a merged table has its source location.
struct TomlValue {
  enum class Type { string, integer, floating_point, boolean, list, table };

  Type type = Type::table;
  std::string key;               // for a list item, the key of the list
  std::string text;              // the value of a scalar of any type
  std::vector<TomlValue> items;  // of a list or table, in file order
  std::shared_ptr<const std::string> file;
  unsigned line = 0;

  [[nodiscard]] bool is_scalar() const { return type != Type::list && type != Type::table; }
  // Returns null if this is not a table, or if it has no key `name`.
  [[nodiscard]] const TomlValue* find(std::string_view name) const;
  [[nodiscard]] std::string get_location() const;  // "file:line"

  // Merges `other` into this value. Two tables merge recursively by key; otherwise `other` replaces this value.
  void merge_from(const TomlValue& other);
};

// Reads at most kMaxConfigBytes. The user supplied `path`, so a read failure is a UsageError.
std::string read_config_file(const fs::path& path);

// Both throw UsageError with file:line.
TomlValue parse_toml(std::string_view text, const std::string& file);
TomlValue load_toml(const fs::path& path);

// Returns `text` as a single-line TOML string.
std::string quote_toml_string(std::string_view text);

}  // namespace slurm_rt
