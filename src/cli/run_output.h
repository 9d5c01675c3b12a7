#pragma once

// Prints the results of a run.

#include "report_files.h"

namespace slurm_rt {

struct OutputOptions {
  bool json = false;
  ReportFiles files;
};

// --json, --junit and --html.
void declare_output_options(CommandLine& command, OutputOptions& output);

// `is_locked` is true if another process is executing the run.
RunStatus get_run_status(const RunState& run, bool is_locked);

// Also writes `output.files`. Returns the run's exit status, or system_error in place of passed or untested if a file
// could not be written.
int print_run_results(const RunState& run, RunStatus status, const OutputOptions& output, const GlobalOptions& global);

}  // namespace slurm_rt
