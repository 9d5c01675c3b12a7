#pragma once

// Detects misspelled partitions, reservations, nodes, features and GRES. Each function throws UsageError for a name
// that exists in none of `clusters`.

#include "slurm_rt/plan/targets.h"

namespace slurm_rt {

void validate_names(const JobOptions& options, const std::vector<const ClusterSnapshot*>& clusters);

// Validates `command_line`, and the `access` options of each site partition, whose errors include file and line.
void validate_target(const ClusterTarget& target, const JobOptions& command_line,
                     const std::vector<const ClusterSnapshot*>& clusters);

// Validates the `when` conditions of the variant's overrides.
void validate_overrides(const Variant& variant, const std::vector<const ClusterSnapshot*>& clusters);

}  // namespace slurm_rt
