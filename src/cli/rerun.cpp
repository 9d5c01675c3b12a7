// `slurm-rt rerun`.

#include <algorithm>

#include "commands.h"
#include "run_launcher.h"
#include "run_locator.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/diagnosis/run_results.h"

namespace slurm_rt {
namespace {

struct RerunArguments {
  RunLocator locator;
  LaunchRequest launch;
};

int execute_rerun(RerunArguments arguments, const GlobalOptions& global) {
  const RunDirectory directory = arguments.locator.find_directory(global);
  const RunState previous_run = read_journal(directory);
  const auto has_active_job = [](const ClusterState& cluster) {
    return std::ranges::any_of(cluster.jobs, [](const Job& job) { return !job.end_state; });
  };
  if (is_run_locked(directory) || std::ranges::any_of(previous_run.clusters, has_active_job)) {
    throw UsageError("the run {} is not over; wait for it, or use 'slurm-rt resume' or 'slurm-rt cancel'",
                     previous_run.info.id);
  }
  LaunchRequest& launch = arguments.launch;
  launch.rerun_selection = select_rerun_cases(previous_run, compute_run_results(previous_run));
  const bool is_selection_empty =
      std::ranges::all_of(launch.rerun_selection, [](const auto& entry) { return entry.second.empty(); });
  if (is_selection_empty && previous_run.clusters.size() == previous_run.info.cluster_count) {
    print_diagnostic(fmt::format("nothing failed or went untested in the run {}", previous_run.info.id));
    return print_run_results(previous_run, RunStatus::finished, launch.output, global);
  }
  const bool dry_run = launch.info.dry_run;
  launch.info = previous_run.info;
  launch.info.dry_run = dry_run;
  launch.info.id.clear();
  launch.info.directory.clear();
  launch.info.rerun_of = directory.get_path();
  launch.run_dir = directory.get_path().parent_path();
  RunRequest& request = launch.info.request;
  if (!global.config.empty()) request.site_file = fs::absolute(global.config);
  if (!global.mock.empty()) launch.info.mock_file = global.get_mock_file();
  if (request.any_cluster && !previous_run.clusters.empty())
    request.options.set_option("clusters", previous_run.clusters[0].plan.cluster);
  request.any_cluster = false;
  return launch_run(std::move(launch), global);
}

}  // namespace

void declare_rerun(CommandLine& program) {
  auto command = program.add_command("rerun", "Run again what failed or went untested, as a new run",
                                     "  slurm-rt rerun        after repairing the nodes, or correcting the suite\n");
  const auto arguments = std::make_shared<RerunArguments>();
  declare_run_locator(command, arguments->locator);
  command.add_flag("--dry-run", arguments->launch.info.dry_run, "Show the jobs, and submit none");
  command.add_flag("--detach", arguments->launch.detach, "Print the run's id and continue in the background");
  declare_output_options(command, arguments->launch.output);
  command.set_action([arguments](const GlobalOptions& global) { return execute_rerun(*arguments, global); });
}

}  // namespace slurm_rt
