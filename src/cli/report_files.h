#pragma once

// The report files that --junit and --html request.

#include "command.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/model/run_results.h"
#include "slurm_rt/report/run_status.h"

namespace slurm_rt {

// An empty path means that the report was not requested.
struct ReportFiles {
  fs::path junit;
  fs::path html;
};

// An unwritable path is rejected while parsing, so that the error does not come after the run.
void declare_report_files(CommandLine& command, ReportFiles& files);

// Prints a diagnostic and returns false if a file could not be written.
bool write_report_files(const ReportFiles& files, const RunState& run, const RunResults& results, RunStatus status);

}  // namespace slurm_rt
