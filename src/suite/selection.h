#pragma once

// Selects variants and orders them by their dependencies.

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/suite/suite.h"

namespace slurm_rt {

// Returns the variants that match --name and --tag, and their dependencies, in topological order. Adds an error for
// each unknown dependency and each cycle, also among the variants that are not selected.
std::vector<Variant> select_variants(std::vector<Variant> variants, const SuiteRequest& request, ErrorList& errors);

}  // namespace slurm_rt
