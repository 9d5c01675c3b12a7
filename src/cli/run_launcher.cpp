#include "run_launcher.h"

#include <unistd.h>

#include "detach.h"
#include "run_storage.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/report/progress.h"
#include "slurm_rt/runner/start_run.h"

namespace slurm_rt {
namespace {

void print_detached_run(const RunInfo& info, const OutputOptions& output) {
  if (output.json) {
    print_output(fmt::format(R"({{"format": 1, "run": {{"id": {}, "dir": {}, "mock": {}}}}})",
                             format_json_string(info.id), format_json_string(info.directory), !info.mock_file.empty()) +
                 "\n");
  } else {
    print_output(info.id + "\n");
  }
  print_diagnostic(fmt::format("running in the background, in {}; see 'slurm-rt status --watch'", info.directory));
}

}  // namespace

MultiClusterRunner plan_run(const RunInfo& info, const Site& site, RerunSelection rerun_selection,
                            const std::vector<ClusterAddress>& excluded_clusters) {
  PlanRequest request = make_plan_request(info, site);
  request.rerun_selection = std::move(rerun_selection);
  if (request.variants.empty()) print_diagnostic("no test matches --name and --tag; 'slurm-rt list' shows the tests");
  return plan_clusters(std::move(request), info, site, excluded_clusters);
}

int launch_run(LaunchRequest launch, const GlobalOptions& global) {
  std::optional<Detacher> detacher;
  if (launch.detach) detacher.emplace();
  install_interrupt_handlers();
  RunInfo& info = launch.info;
  info.start_time = get_wall_time();
  const Site site = load_site(info.request.site_file);
  MultiClusterRunner runner = plan_run(info, site, std::move(launch.rerun_selection));
  ProgressReporter progress({}, launch.detach ? TerminalStyle() : TerminalStyle::detect(STDERR_FILENO, global.no_color),
                            global.verbose);
  const auto on_started = [&](const RunInfo& started_info) {
    if (!detacher) return;
    print_detached_run(started_info, launch.output);
    detacher->release_parent(fs::path(started_info.directory) / "log");
  };
  RunState state = start_run({.info = std::move(info),
                              .parent_directory = launch.run_dir.empty() ? site.run_dir : launch.run_dir,
                              .is_indexed = true,
                              .observers = {&progress},
                              .history_lookup = make_history_lookup(),
                              .on_started = on_started},
                             std::move(runner));
  if (state.info.dry_run) return print_run_results(state, RunStatus::finished, launch.output, global);
  save_run_results(state);
  return print_run_results(state, get_run_status(state, false), launch.output, global);
}

}  // namespace slurm_rt
