// Generates the checks of `slurm-rt health init` from the hardware, mounts and daemons of a node.
#pragma once

#include "slurm_rt/health/check_draft.h"
#include "slurm_rt/health/kernel_files.h"

namespace slurm_rt::health {

// Returns checks that pass on a node that is configured like this one. Their names are not unique. Accesses no mount
// and no GPU, so it cannot block on one.
std::vector<CheckDraft> generate_checks(KernelFiles& kernel_files);

}  // namespace slurm_rt::health
