#pragma once

// Reads the pass criteria of a test.

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/model/test.h"

namespace slurm_rt {

// Reads `exit_codes`, `expect`, `reject`, `metric` and `known_failure`.
Criteria read_criteria(TableReader& test);

}  // namespace slurm_rt
