#include "slurm_rt/job/wide_job.h"

#include <fmt/format.h>

#include "job_script.h"
#include "staging.h"
#include "wide_batch.sh.h"
#include "wide_task.sh.h"

namespace slurm_rt {

// These also override the site's KillOnBadExit, WaitTime and MpiDefault.
Strings make_wide_step_options(std::size_t node_count) {
  return {fmt::format("--nodes={}", node_count),
          fmt::format("--ntasks={}", node_count),
          "--ntasks-per-node=1",
          "--overlap",
          "--whole",
          "--no-kill",
          "--kill-on-bad-exit=0",
          "--wait=0",
          "--mpi=none",
          "--cpu-bind=none",
          "--export=ALL",
          "--input=none"};
}

std::string make_wide_job_script(const RunDirectory& directory, const std::string& script, const Strings& nodes,
                                 const std::string& gres) {
  const fs::path guard = get_local_bin_directory(directory) / "srun-guard";
  if (std::error_code error; !fs::exists(guard, error)) {
    create_directories_or_throw(guard.parent_path());
    write_file_atomically(guard, "#!/bin/sh\nkill -USR1 \"$SLURM_RT_LANE_PID\"\nkill -KILL $PPID\n", 0777);
  }
  Strings options = make_wide_step_options(nodes.size());
  if (!gres.empty()) options.push_back("--gres=" + gres);
  const std::string exit_statuses = format_exit_status_variables();
  options.insert(options.end(), {"/bin/bash", "-c", exit_statuses + std::string(kEmbeddedWideTask), "slurm-rt",
                                 directory.get_path() / script, guard});
  options.append_range(nodes);
  return fmt::format("#!/bin/bash\n# Written by slurm-rt: runs {} on each node.\nset -- {}\n\n{}{}", script,
                     quote_shell_words(options), exit_statuses, kEmbeddedWideBatch);
}

}  // namespace slurm_rt
