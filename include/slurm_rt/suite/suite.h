#pragma once

// Loads suite files into test variants.

#include "slurm_rt/model/site.h"

namespace slurm_rt {

// Returns the variants that `request` selects and their dependencies, in topological order. Validates every test,
// selected or not, and throws one UsageError that lists every error.
std::vector<Variant> load_suites(const SuiteRequest& request, const Site& site);

}  // namespace slurm_rt
