#pragma once

// The arguments that select an existing run: RUN and --run-dir.

#include "command.h"
#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {

struct RunLocator {
  std::string run;  // an id or a directory; empty for the latest run
  std::string run_dir;

  [[nodiscard]] RunDirectory find_directory(const GlobalOptions& global) const;
};

void declare_run_locator(CommandLine& command, RunLocator& locator);

}  // namespace slurm_rt
