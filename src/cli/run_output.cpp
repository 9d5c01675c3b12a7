#include "run_output.h"

#include <unistd.h>

#include <algorithm>

#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/report/summary.h"

namespace slurm_rt {

void declare_output_options(CommandLine& command, OutputOptions& output) {
  command.add_flag("--json", output.json, "Print the report as JSON");
  declare_report_files(command, output.files);
}

RunStatus get_run_status(const RunState& run, bool is_locked) {
  if (is_locked && !run.ended) return RunStatus::running;
  const bool has_stopped_cluster =
      std::ranges::any_of(run.clusters, [](const ClusterState& cluster) { return cluster.stopped.has_value(); });
  return run.ended && !has_stopped_cluster ? RunStatus::finished : RunStatus::stopped;
}

int print_run_results(const RunState& run, RunStatus status, const OutputOptions& output, const GlobalOptions& global) {
  const RunResults results = compute_run_results(run);
  const bool are_files_written = write_report_files(output.files, run, results, status);
  if (output.json) {
    write_json_report(run, results, status, print_output);
    for (const auto& failure : results.format_failures()) print_diagnostic(failure);
  } else {
    print_output(format_summary(run, results, status, TerminalStyle::detect(STDOUT_FILENO, global.no_color)));
  }
  const bool has_no_failure = results.exit_status == ExitStatus::passed || results.exit_status == ExitStatus::untested;
  return std::to_underlying(!are_files_written && has_no_failure ? ExitStatus::system_error : results.exit_status);
}

}  // namespace slurm_rt
