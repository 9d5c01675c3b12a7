#pragma once

// Resolves the site file and the options -M and -p into the clusters and site partitions of a run.

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/site.h"

namespace slurm_rt {

// A cluster, and the site partitions to test on it. A site that defines none gets one with no options.
struct ClusterTarget {
  ClusterAddress address;
  std::vector<SitePartition> partitions;
};

// -M and -p select among the site's partitions; a value that matches none replaces the one in `access`.
// `load_registered_clusters` is called only to expand the cluster name "all".
std::vector<ClusterTarget> choose_targets(const Site& site, const JobOptions& command_line,
                                          const std::function<Strings()>& load_registered_clusters);

// Returns the options of a job in `partition`. `command_line` overrides `test_options`, which override `access`.
JobOptions merge_job_options(const SitePartition& partition, const JobOptions& test_options,
                             const JobOptions& command_line);

}  // namespace slurm_rt
