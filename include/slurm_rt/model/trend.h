#pragma once

// The values of a metric, summarized for each run.

#include <compare>
#include <string>
#include <vector>

#include "slurm_rt/base/clock.h"

namespace slurm_rt {

// Values that can be compared: those of one metric of one test variant, on one cluster.
struct Series {
  std::string cluster;
  std::string test;  // Task::get_label()
  std::string metric;
  std::string unit;

  auto operator<=>(const Series&) const = default;  // NOLINT(modernize-use-nullptr): a false positive
};

struct ValueSummary {
  double min = 0;
  double median = 0;
  double max = 0;

  // `values` must not be empty.
  static ValueSummary compute(std::vector<double> values);
};

struct TrendPoint {
  std::string run;
  WallTime start_time;
  ValueSummary summary;
};

using Trend = std::vector<TrendPoint>;

}  // namespace slurm_rt
