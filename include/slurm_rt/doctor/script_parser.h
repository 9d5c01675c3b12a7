#pragma once

// Finds the invocations of slurm-rt-hook in a shell script, without executing it.

#include "slurm_rt/base/strings.h"

namespace slurm_rt::doctor {

inline constexpr std::string_view kHookName = "slurm-rt-hook";

struct HookReferences {
  Strings commands;            // each is the hook's path and its --config option, as quoted shell words
  bool is_unresolved = false;  // a shell variable may start the hook or supply its --config
  bool is_mentioned = false;   // the hook's name occurs outside a comment
};

HookReferences find_hook_references(std::string_view script);

}  // namespace slurm_rt::doctor
