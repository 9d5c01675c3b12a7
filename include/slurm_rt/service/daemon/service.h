#pragma once

// The entry points of `slurm-rt service` and `slurm-rt service status`.

#include "slurm_rt/base/files.h"

namespace slurm_rt::service {

struct Invocation {
  fs::path site_file;
  std::string mock_file;
  bool is_once = false;
};

// Runs until a signal stops it or, with `is_once`, until no idle node is due. Returns the exit status.
int run_service(const Invocation& invocation);

struct StatusReport {
  std::string text;
  bool is_running = false;
  bool has_alert = false;
};

// Formats the status file that the service last wrote. Throws UsageError if there is none.
StatusReport read_status(const Invocation& invocation, bool is_json);

}  // namespace slurm_rt::service
