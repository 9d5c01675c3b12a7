#pragma once

// Runs the checks of a health file as the variants of a test.

#include "slurm_rt/config/table_reader.h"

namespace slurm_rt {

// If `test` has `health = FILE`, adds a `run` command and a matrix with one variant for each check in FILE.
void expand_health_checks(TomlValue& test, ErrorList& errors);

}  // namespace slurm_rt
