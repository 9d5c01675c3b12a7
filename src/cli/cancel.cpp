// `slurm-rt cancel`.

#include <algorithm>
#include <thread>

#include "commands.h"
#include "run_locator.h"
#include "run_output.h"
#include "run_storage.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/runner/multi_cluster_runner.h"

namespace slurm_rt {
namespace {

struct CancelArguments {
  RunLocator locator;
  OutputOptions output;
};

// The process that holds the journal may be on another login node, so the cancel request is a file.
Journal acquire_journal(const RunDirectory& directory) {
  const auto deadline = SteadyClock::now() + std::chrono::minutes(2);
  for (bool has_requested = false; SteadyClock::now() < deadline; has_requested = true) {
    if (auto journal = Journal::try_open(directory)) return std::move(*journal);
    if (!has_requested) write_file_atomically(directory.get_cancel_request_path(), "");
    std::this_thread::sleep_for(Duration(100));
  }
  throw SystemError("the process that executes the run {} does not stop; kill it, then cancel again",
                    directory.get_id());
}

int cancel_run(const CancelArguments& arguments, const GlobalOptions& global) {
  const RunDirectory directory = arguments.locator.find_directory(global);
  Journal journal = acquire_journal(directory);
  RunState state = read_journal(directory);
  const auto has_failed = [](const ClusterState& cluster) { return cluster.stopped && cluster.stopped->failed; };
  if (!state.ended || std::ranges::any_of(state.clusters, has_failed)) {
    Run run(std::move(state), std::move(journal), {});
    run.emit_event(RunResumed{get_wall_time()});
    run.cancel();
    resume_clusters(run);
    state = finish_and_save_run(run);
  }
  print_run_results(state, get_run_status(state, false), arguments.output, global);
  return std::ranges::any_of(state.clusters, has_failed) ? std::to_underlying(ExitStatus::system_error) : 0;
}

}  // namespace

void declare_cancel(CommandLine& program) {
  auto command = program.add_command("cancel", "Stop a run and cancel its jobs", "  slurm-rt cancel\n");
  const auto arguments = std::make_shared<CancelArguments>();
  declare_run_locator(command, arguments->locator);
  declare_output_options(command, arguments->output);
  command.set_action([arguments](const GlobalOptions& global) { return cancel_run(*arguments, global); });
}

}  // namespace slurm_rt
