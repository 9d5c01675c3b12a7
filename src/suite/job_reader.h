#pragma once

// Reads the resources that a test or a build requests.

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/model/test.h"

namespace slurm_rt {

// Reads a `job` or `build_job` table.
JobRequirements read_job(TableReader& reader);

}  // namespace slurm_rt
