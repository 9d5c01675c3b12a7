#pragma once

// Plans tests inside an existing Slurm allocation, for `slurm-rt vet`.

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

// The job that this process runs in.
struct Allocation {
  std::string cluster;
  std::string partition;
  Strings nodes;
  std::vector<unsigned> cpu_counts;  // the CPU count of each element of `nodes`

  // Reads Slurm's job variables. Throws UsageError if they are missing or inconsistent.
  static Allocation load_from_environment(const Environment& environment);
};

// Expands the format of SLURM_JOB_CPUS_PER_NODE: "16(x2),8" gives {16, 16, 8}. Throws UsageError.
std::vector<unsigned> expand_cpu_counts(std::string_view text);

// Plans each variant on each node that it applies to, as one task of a job step. `cluster` supplies the nodes'
// features, GRES and memory. If it is null, a case that may depend on those is untested instead of skipped.
// Throws UsageError.
ClusterPlanned plan_allocation(std::vector<Variant> variants, const Allocation& allocation,
                               const std::optional<ClusterSnapshot>& cluster);

}  // namespace slurm_rt
