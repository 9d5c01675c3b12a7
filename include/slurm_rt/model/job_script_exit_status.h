#pragma once

// The exit statuses by which a job script reports its own failures.

namespace slurm_rt {

// Unscoped, because each is compared with an arbitrary exit status. format_exit_status_variables() passes them to the
// scripts. A resumed run reads the statuses of scripts from an earlier release, so the values must not change.
enum JobScriptExitStatus : int {
  kExitOutOfMemory = 93,             // srun reported that a task of a wide job ran out of memory
  kExitAborted = 94,                 // a case was unkillable or lost its output
  kExitRecordsClaimed = 95,          // the record file already exists
  kExitCannotWrite = 96,             // the script cannot write its result files or create the job's directory
  kExitNoCaseDirectory = 96,         // of a case, not of the job: its working directory could not be created
  kExitRunDirectoryNotVisible = 97,  // the node does not have the run directory mounted
};

}  // namespace slurm_rt
