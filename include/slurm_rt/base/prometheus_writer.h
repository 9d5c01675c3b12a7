#pragma once

// Writes metrics in Prometheus's text format.

#include <fmt/format.h>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

class PrometheusWriter {
 public:
  explicit PrometheusWriter(std::string_view prefix) : prefix_(prefix) {}

  // Starts a gauge, or a counter if the name ends in _total.
  void add_family(std::string_view name, std::string_view help);

  template <class Number>
  void add_sample(Number value, const Strings& labels = {}) {
    text += fmt::format("{}{} {}\n", family_name_, labels.empty() ? "" : "{" + join(labels, ",") + "}", +value);
  }

  std::string text;

 private:
  std::string prefix_;
  std::string family_name_;
};

// Returns name="value", escaped, for the `labels` of add_sample().
std::string format_metric_label(std::string_view name, std::string_view value);

}  // namespace slurm_rt
