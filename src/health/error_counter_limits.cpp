#include "error_counter_limits.h"

#include <cmath>

namespace slurm_rt::health {

void ErrorCounterLimits::read_limits(TableReader& table) {
  table.for_each_entry("max_errors", [&](const TomlValue& entry) {
    if (!is_safe_name(entry.key)) throw UsageError("'{}' is not the name of a counter", entry.key);
    table.visit_scalar(entry, [&](const std::string& text) {
      // abs() converts -0 to 0.
      limits_[entry.key] = std::min(std::abs(parse_amount(text, Unit::count, PercentPolicy::rejected).value), 0x1p62);
    });
  });
}

void ErrorCounterLimits::check_counters(const std::string& device, const Strings& directories,
                                        CheckExecution& execution) const {
  for (const auto& [counter, limit] : limits_) {
    std::optional<double> count;
    for (const auto& directory : directories) {
      if (!count) count = execution.kernel_files.read_number(directory + counter);
    }
    execution.check_value(fmt::format("{} of {}", counter, device), count, {.max = Amount{limit}});
  }
}

}  // namespace slurm_rt::health
