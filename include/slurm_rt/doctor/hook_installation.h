#pragma once

// Determines how slurm.conf starts slurm-rt-hook.

#include "slurm_rt/doctor/doctor.h"
#include "slurm_rt/slurm/setup.h"

namespace slurm_rt::doctor {

struct HookInstallation {
  Findings findings;
  Strings commands;            // each distinct HookReferences::commands
  Strings unresolved_scripts;  // unreadable on this machine, or HookReferences::is_unresolved
  Strings prologs;
};

// Resolves links, globs and scripts in the file system of this machine.
HookInstallation inspect_hook_installation(const SlurmSettings& settings);

}  // namespace slurm_rt::doctor
