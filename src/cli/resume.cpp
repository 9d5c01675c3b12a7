// `slurm-rt resume`.

#include <unistd.h>

#include "commands.h"
#include "run_launcher.h"
#include "run_locator.h"
#include "run_storage.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/report/progress.h"

namespace slurm_rt {
namespace {

struct ResumeArguments {
  RunLocator locator;
  OutputOptions output;
};

int resume_run(const ResumeArguments& arguments, const GlobalOptions& global) {
  const RunDirectory directory = arguments.locator.find_directory(global);
  auto journal = Journal::try_open(directory);
  if (!journal)
    throw UsageError("another process is already executing the run {}; see 'slurm-rt status'", directory.get_id());
  RunState stored_state = read_journal(directory);
  if (get_run_status(stored_state, false) == RunStatus::finished)
    return print_run_results(stored_state, RunStatus::finished, arguments.output, global);

  install_interrupt_handlers();
  std::optional<MultiClusterRunner> remaining_clusters;
  if (stored_state.clusters.size() + stored_state.unreachable_clusters.size() < stored_state.info.cluster_count) {
    std::vector<ClusterAddress> planned_clusters;
    for (const auto& cluster : stored_state.clusters) planned_clusters.push_back(cluster.plan.address);
    remaining_clusters.emplace(
        plan_run(stored_state.info, load_site(stored_state.info.request.site_file), {}, planned_clusters));
  }
  ProgressReporter progress(stored_state, TerminalStyle::detect(STDERR_FILENO, global.no_color), global.verbose);
  Run run(std::move(stored_state), std::move(journal), {&progress}, make_history_lookup());
  run.emit_event(RunResumed{get_wall_time()});
  resume_clusters(run);
  if (remaining_clusters) {
    remaining_clusters->add_ready_plans(run);
    remaining_clusters->run_clusters(run);
  }
  const RunState state = finish_and_save_run(run);
  return print_run_results(state, get_run_status(state, false), arguments.output, global);
}

}  // namespace

void declare_resume(CommandLine& program) {
  auto command = program.add_command("resume", "Finish a run that was interrupted or killed", "  slurm-rt resume\n");
  const auto arguments = std::make_shared<ResumeArguments>();
  declare_run_locator(command, arguments->locator);
  declare_output_options(command, arguments->output);
  command.set_action([arguments](const GlobalOptions& global) { return resume_run(*arguments, global); });
}

}  // namespace slurm_rt
