#pragma once

// Formats --help.

#include "command.h"

namespace slurm_rt {

// Wraps the descriptions at 80 columns.
std::string format_help(const CommandInfo& command);

}  // namespace slurm_rt
