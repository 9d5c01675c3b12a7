#pragma once

// Expands the `matrix` of a test.

#include "expansion_limit.h"
#include "test_reader.h"

namespace slurm_rt {

// One entry from each axis. The key of an entry is the name of its axis.
using Combination = std::vector<TomlValue>;

// Returns the Cartesian product of the axes, as restricted by --set. A test with no matrix has one empty combination.
// Returns no combination if `limit` is exceeded.
std::vector<Combination> expand_matrix(TableReader& reader, const SuiteContext& context, ExpansionLimit& limit);

}  // namespace slurm_rt
