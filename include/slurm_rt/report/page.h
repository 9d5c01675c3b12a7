#pragma once

// The HTML report: one file that loads no other resource.

#include "slurm_rt/model/trend.h"
#include "slurm_rt/report/json.h"

namespace slurm_rt {

// Returns what earlier runs measured for a series in one setup.
using TrendLoader = std::function<Trend(const Series&, const std::string& setup)>;

void write_html_report(const RunState& run, const RunResults& results, RunStatus status, const TrendLoader& load_trend,
                       const TextSink& sink);

}  // namespace slurm_rt
