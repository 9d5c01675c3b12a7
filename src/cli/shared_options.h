#pragma once

// Options that several commands share.

#include "command.h"
#include "slurm_rt/plan/targets.h"

namespace slurm_rt {

// -M -p -w -x -C -A --qos --reservation, and -J.
void declare_selection_options(CommandLine& command, JobOptions& options);

// SUITE..., --name, --tag and --set.
void declare_suite_options(CommandLine& command, SuiteRequest& request, const std::string& default_suite = "smoke");

// Returns the clusters and site partitions that `options` selects.
std::vector<ClusterTarget> resolve_cluster_targets(const Site& site, const JobOptions& options,
                                                   const std::string& mock_file);

}  // namespace slurm_rt
