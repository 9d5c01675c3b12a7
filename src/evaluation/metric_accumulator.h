#pragma once

// Reduces the matches of a metric to one value, and checks its limits.

#include <cmath>
#include <expected>

#include "slurm_rt/model/outcome.h"

namespace slurm_rt {

// Accumulates a metric's matches one at a time, in constant memory.
class MetricAccumulator {
 public:
  void add_match(std::string_view text);

  // Returns the value that `metric.reduce` selects, or the attempt that explains why there is none.
  [[nodiscard]] std::expected<double, Attempt> get_value(const Metric& metric) const;

 private:
  std::uint64_t count_ = 0;
  double first_ = 0;
  double last_ = 0;
  double sum_ = 0;
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
  std::optional<std::string> invalid_text_;  // the first match that is not a finite number
};

// Returns a failure if `value` is not finite or is outside the limits of `metric`, else a pass.
Attempt check_limits(const Metric& metric, double value);

}  // namespace slurm_rt
