#pragma once

// The bound on suite expansion. Defaults, variants and overrides multiply, so a small file could otherwise take
// unbounded time and memory.

#include "slurm_rt/config/table_reader.h"

namespace slurm_rt {

// Returns the number of values in the tree `value`. A long string counts as several.
std::size_t count_values(const TomlValue& value);

// Counts the values that all suites together have to read.
class ExpansionLimit {
 public:
  explicit ExpansionLimit(ErrorList& errors) : errors_(errors) {}

  // Adds `value_count` to the total, and returns false if the total exceeds the limit. The first call that exceeds it
  // adds an error at `origin`.
  bool try_add_values(std::size_t value_count, const TomlValue& origin);
  [[nodiscard]] bool is_exceeded() const { return value_count_ > kMaxValueCount; }

 private:
  static constexpr std::size_t kMaxValueCount = 10'000'000;

  ErrorList& errors_;
  std::size_t value_count_ = 0;
};

}  // namespace slurm_rt
