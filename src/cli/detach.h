#pragma once

// Implements --detach.

#include "slurm_rt/base/files.h"

namespace slurm_rt {

// Moves the program into the background in two steps, so that an early error still reaches the user's shell.
class Detacher {
 public:
  // Forks, and returns only in the child. The parent exits with the child's status, or with 0 at release_parent().
  // The process must be single-threaded.
  Detacher();

  // Starts a new session, and redirects standard output and error to `log_file`.
  void release_parent(const fs::path& log_file);

 private:
  FileDescriptor to_parent_;
};

}  // namespace slurm_rt
