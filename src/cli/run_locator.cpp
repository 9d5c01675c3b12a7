#include "run_locator.h"

#include "slurm_rt/config/site_file.h"

namespace slurm_rt {

void declare_run_locator(CommandLine& command, RunLocator& locator) {
  command.add_option("RUN", "ID|DIRECTORY", locator.run, "A run's id or directory; default: the latest");
  command.add_option("--run-dir", "DIR", locator.run_dir, "The directory that holds the runs");
}

RunDirectory RunLocator::find_directory(const GlobalOptions& global) const {
  return RunDirectory::find_run(run,
                                run_dir.empty() && !global.config.empty() ? load_site(global.config).run_dir : run_dir);
}

}  // namespace slurm_rt
