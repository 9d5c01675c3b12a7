#pragma once

// The service's worker process. It reads suites, run directories and the history, which the daemon never does, and it
// changes no node.

#include "slurm_rt/journal/run.h"

namespace slurm_rt::service {

// Access to the history, which this module does not depend on.
struct RunStorageCallbacks {
  HistoryLookup history_lookup;
  std::function<void(RunState&)> save_run;
};

// Reads one request from standard input, drops root privileges permanently, and prints the response.
int run_worker(const RunStorageCallbacks& storage);

}  // namespace slurm_rt::service
