// `slurm-rt status`.

#include <unistd.h>

#include <future>
#include <thread>

#include "commands.h"
#include "run_locator.h"
#include "run_output.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/journal/journal.h"
#include "slurm_rt/report/summary.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

struct StatusArguments {
  RunLocator locator;
  OutputOptions output;
  bool steps = false;
  bool watch = false;
};

// A job whose steps cannot be loaded gets one row with no usage values.
ClusterSteps load_cluster_steps(const RunState& run, std::uint32_t cluster_index) {
  constexpr auto kStepQueryInterval = 20ms;
  const ClusterState& cluster = run.clusters[cluster_index];
  ClusterSteps cluster_steps{cluster.plan.cluster};
  std::map<std::uint32_t, std::string> active_jobs;  // hostlists, by job id
  for (const auto& job : cluster.jobs) {
    if (job.slurm_id && !job.end_state) active_jobs.try_emplace(*job.slurm_id);
  }
  if (active_jobs.empty()) return cluster_steps;
  LibslurmController controller(cluster.plan.address, run.info.mock_file);
  controller.set_timeout(5s);
  bool is_reachable = true;
  try {
    const auto slurm_jobs = controller.load_jobs();
    const auto journal_jobs = std::exchange(active_jobs, {});
    for (const auto& job : slurm_jobs) {
      if (journal_jobs.contains(job.id) && job.state == SlurmJob::State::running) active_jobs[job.id] = job.nodes;
    }
  } catch (const Error& error) {
    print_diagnostic(fmt::format("{}: steps are not available: {}", cluster_steps.cluster, error.what()));
    is_reachable = false;
  }
  const auto deadline = SteadyClock::now() + 30s;
  for (const auto& [id, nodes] : active_jobs) {
    std::vector<StepUsage> steps = {{.job_id = id, .node = nodes}};
    try {
      if (is_reachable && SteadyClock::now() < deadline) {
        std::this_thread::sleep_for(kStepQueryInterval);
        steps = controller.load_step_usage(id);
      }
    } catch (const Error& error) {
      print_diagnostic(
          fmt::format("{}: the steps of job {} are not available: {}", cluster_steps.cluster, id, error.what()));
    }
    cluster_steps.steps.append_range(steps);
  }
  return cluster_steps;
}

void print_steps(const RunState& run, const OutputOptions& output) {
  std::vector<std::future<ClusterSteps>> futures;
  for (std::uint32_t i = 0; i < run.clusters.size(); ++i)
    futures.push_back(std::async(std::launch::async, load_cluster_steps, std::cref(run), i));
  std::vector<ClusterSteps> clusters;
  clusters.reserve(futures.size());
  for (auto& future : futures) clusters.push_back(future.get());
  print_output(output.json ? format_steps_json(clusters) : format_steps(clusters));
}

int print_status(const StatusArguments& arguments, const GlobalOptions& global) {
  const RunDirectory directory = arguments.locator.find_directory(global);
  const bool should_redraw =
      arguments.watch && !arguments.output.json && TerminalStyle::detect(STDOUT_FILENO, global.no_color).is_terminal;
  while (true) {
    const auto start_time = SteadyClock::now();
    const bool is_locked = is_run_locked(directory);
    const RunState run = read_journal(directory);
    if (should_redraw) print_output("\033[H\033[2J");
    if (arguments.steps) {
      print_steps(run, arguments.output);
    } else {
      print_run_results(run, get_run_status(run, is_locked), arguments.output, global);
    }
    if (!arguments.watch || !is_locked) return 0;
    std::this_thread::sleep_for(std::max<SteadyClock::duration>(2s, (SteadyClock::now() - start_time) * 4));
  }
}

}  // namespace

void declare_status(CommandLine& program) {
  auto command = program.add_command(
      "status", "Show a run's progress",
      "  slurm-rt status --watch\n  slurm-rt status --steps        CPU time and memory of what is running\n");
  const auto arguments = std::make_shared<StatusArguments>();
  declare_run_locator(command, arguments->locator);
  command.add_flag("--steps", arguments->steps, "Show each running step's node, tasks, CPU time and memory");
  command.add_flag("--watch", arguments->watch, "Show it again every few seconds, until the run ends");
  command.add_flag("--json", arguments->output.json, "Print JSON");
  command.set_action([arguments](const GlobalOptions& global) { return print_status(*arguments, global); });
}

}  // namespace slurm_rt
