#pragma once

// The partitions and compiler environments that the site file defines.

#include "slurm_rt/model/test.h"

namespace slurm_rt {

// A set of nodes, and the sbatch options that select it.
struct SitePartition {
  std::string name;
  std::string origin;  // file:line
  Strings clusters;
  std::string slurm_conf;
  JobOptions access;
  unsigned max_jobs = 0;  // 0 if only the run's limit applies
  bool clean_env = false;
  bool whole_nodes = false;
  std::vector<unsigned> tasks_per_node;  // the allowed values; empty for any
};

// The modules and environment variables of one compiler.
struct SiteEnvironment {
  std::string name;
  Strings modules;
  KeyValuePairs env;
};

struct Site {
  std::vector<SitePartition> partitions;
  std::vector<SiteEnvironment> environments;
  std::string run_dir;
};

}  // namespace slurm_rt
