#include "expansion_limit.h"

namespace slurm_rt {

std::size_t count_values(const TomlValue& value) {
  constexpr std::size_t kBytesPerValue = 128;
  std::size_t count = 1 + (value.key.size() + value.text.size()) / kBytesPerValue;
  for (const auto& item : value.items) count += count_values(item);
  return count;
}

bool ExpansionLimit::try_add_values(std::size_t value_count, const TomlValue& origin) {
  if (is_exceeded()) return false;
  value_count_ += value_count;
  if (!is_exceeded()) return true;
  errors_.add_error(
      origin,
      fmt::format("with their defaults, variants and overrides, the suites have over {} values; run fewer at once",
                  kMaxValueCount));
  return false;
}

}  // namespace slurm_rt
