#pragma once

// The version of the Slurm headers.

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// Returns the Slurm release that this build is for: "22.05.8".
std::string get_slurm_release();

}  // namespace slurm_rt
