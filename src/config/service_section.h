#pragma once

// Reads the [service] table of the site file.

#include "slurm_rt/config/service_settings.h"
#include "slurm_rt/config/table_reader.h"

namespace slurm_rt {

ServiceSettings read_service_section(TableReader& reader);

}  // namespace slurm_rt
