#pragma once

// Expands one [[test]] table into variants.

#include <memory>

#include "expansion_limit.h"
#include "test_reader.h"

namespace slurm_rt {

// Validates `table`, a test merged with the defaults of its file, and returns one variant for each combination of its
// matrix that is not excluded.
std::vector<Variant> expand_test(TomlValue table, const std::shared_ptr<const SuiteContext>& context,
                                 ExpansionLimit& limit, ErrorList& errors);

}  // namespace slurm_rt
