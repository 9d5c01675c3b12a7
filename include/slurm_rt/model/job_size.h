#pragma once

// The node count that a job's options imply.

#include "slurm_rt/model/job_options.h"

namespace slurm_rt {

// Returns the node count of `options`, or std::nullopt if it depends on the nodes' CPU count. Throws UsageError if
// --nodes, --ntasks and --ntasks-per-node contradict each other.
std::optional<std::int64_t> get_requested_node_count(const JobOptions& options);

inline std::int64_t divide_rounding_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace slurm_rt
