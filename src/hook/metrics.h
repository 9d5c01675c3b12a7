#pragma once

// The content of metrics_file.

#include "slurm_rt/hook/check_history.h"

namespace slurm_rt::health {

// Returns Prometheus's text format.
std::string format_metrics(const std::string& node, const CheckRun& run, const CheckHistory& history,
                           bool is_fallback_config);

}  // namespace slurm_rt::health
