#pragma once

// The JSON report that docs/reports.md describes, and the JSON form of `status --steps`.

#include <functional>

#include "slurm_rt/model/run_results.h"
#include "slurm_rt/model/slurm_job.h"
#include "slurm_rt/report/run_status.h"

namespace slurm_rt {

// Receives a report in consecutive chunks.
using TextSink = std::function<void(std::string_view)>;

// Streams the report in chunks of about 64 KiB, so that the report of a large run is never in memory in full.
void write_json_report(const RunState& run, const RunResults& results, RunStatus status, const TextSink& sink);

struct ClusterSteps {
  std::string cluster;
  std::vector<StepUsage> steps;
};

std::string format_steps_json(const std::vector<ClusterSteps>& clusters);

}  // namespace slurm_rt
