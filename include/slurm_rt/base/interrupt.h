#pragma once

// Counts termination signals.

namespace slurm_rt {

// After this call, SIGINT, SIGTERM and SIGHUP are counted and do not end the process, so that it can clean up.
// SIGPIPE is ignored.
void install_interrupt_handlers();

// Returns the number of those signals so far. A long wait must poll it several times a second.
int get_interrupt_count();

}  // namespace slurm_rt
