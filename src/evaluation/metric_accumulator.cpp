#include "metric_accumulator.h"

#include <algorithm>

#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {

void MetricAccumulator::add_match(std::string_view text) {
  const auto value = parse_number(text);
  if (!value || !std::isfinite(*value)) {
    if (!invalid_text_) invalid_text_ = sanitize_text(text, 40);
    return;
  }
  if (count_++ == 0) first_ = *value;
  last_ = *value;
  sum_ += *value;
  min_ = std::min(min_, *value);
  max_ = std::max(max_, *value);
}

std::expected<double, Attempt> MetricAccumulator::get_value(const Metric& metric) const {
  if (invalid_text_) return std::unexpected(make_attempt(ErrorCode::metric_not_a_number, metric.name, *invalid_text_));
  if (count_ == 0)
    return std::unexpected(make_attempt(ErrorCode::metric_missing, metric.name, sanitize_text(metric.pattern)));
  switch (metric.reduce) {
    case Metric::Reduce::min:
      return min_;
    case Metric::Reduce::max:
      return max_;
    case Metric::Reduce::mean:
      return sum_ / static_cast<double>(count_);
    case Metric::Reduce::sum:
      return sum_;
    case Metric::Reduce::first:
      return first_;
    case Metric::Reduce::last:
      return last_;
    case Metric::Reduce::only:
      break;
  }
  if (count_ == 1) return first_;
  return std::unexpected(make_attempt(ErrorCode::metric_ambiguous, metric.name, count_));
}

Attempt check_limits(const Metric& metric, double value) {
  if (!std::isfinite(value)) return make_attempt(ErrorCode::metric_not_finite, metric.name);
  const bool is_below_min = metric.min && value < *metric.min;
  const bool is_above_max = metric.max && value > *metric.max;
  if (!is_below_min && !is_above_max) return {Status::pass};
  const std::string unit = metric.unit.empty() ? "" : " " + metric.unit;
  return is_below_min ? make_attempt(ErrorCode::metric_below_min, metric.name, value, metric.min.value_or(0), unit)
                      : make_attempt(ErrorCode::metric_above_max, metric.name, value, metric.max.value_or(0), unit);
}

}  // namespace slurm_rt
