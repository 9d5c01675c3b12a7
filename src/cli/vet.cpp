// `slurm-rt vet`.

#include "slurm_rt/vet/vet.h"

#include <unistd.h>

#include "commands.h"
#include "run_output.h"
#include "shared_options.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/plan/allocation.h"
#include "slurm_rt/report/summary.h"
#include "slurm_rt/runner/start_run.h"
#include "slurm_rt/slurm/libslurm_controller.h"
#include "slurm_rt/suite/suite.h"
#include "vet.toml.h"

namespace slurm_rt {
namespace {

struct VetArguments {
  RunInfo info;
  std::string run_dir;
  unsigned need = 0;  // --need; 0 for all nodes
  bool exactly = false;
  OutputOptions output;
};

std::optional<ClusterSnapshot> try_load_snapshot(const std::string& mock_file) {
  try {
    LibslurmController controller({}, mock_file);
    controller.set_timeout(std::chrono::seconds(10));
    return controller.load_snapshot();
  } catch (const Error& error) {
    print_diagnostic(fmt::format("continuing without the nodes' features, GRES and memory: {}", error.what()));
    return std::nullopt;
  }
}

int print_vet_results(const RunState& run, const RunResults& results, const VetArguments& arguments,
                      const GlobalOptions& global) {
  const auto& nodes = results.clusters[0].nodes;
  NodeIds passed_nodes;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].verdict == Verdict::pass) passed_nodes.push_back(id);
  }
  const auto has_passed = [](const CaseResult& result) { return result.status == Status::pass; };
  const auto& cases = results.clusters[0].cases;
  if (global.verbose || passed_nodes.size() < nodes.size() || !std::ranges::all_of(cases, has_passed)) {
    write_all(STDERR_FILENO,
              format_summary(run, results, RunStatus::finished, TerminalStyle::detect(STDERR_FILENO, global.no_color)),
              "standard error");
  }
  const std::size_t required_count = arguments.need > 0 ? arguments.need : nodes.size();
  ExitStatus status = results.exit_status;
  if (status != ExitStatus::interrupted && passed_nodes.size() >= required_count) status = ExitStatus::passed;
  if (status == ExitStatus::passed && passed_nodes.size() < required_count) status = ExitStatus::untested;
  print_diagnostic(fmt::format("{} of {} good{}", passed_nodes.size(), format_count(nodes.size(), "node"),
                               arguments.need > 0 ? fmt::format(", and {} needed", required_count) : ""));

  if (arguments.exactly && passed_nodes.size() > required_count) passed_nodes.resize(required_count);
  if (arguments.output.json) {
    write_json_report(run, results, RunStatus::finished, print_output);
  } else if (!passed_nodes.empty() && status != ExitStatus::interrupted) {
    print_output(compress_hosts(run.clusters[0].plan.get_node_names(passed_nodes)) + "\n");
  }
  if (!write_report_files(arguments.output.files, run, results, RunStatus::finished) && status == ExitStatus::passed)
    status = ExitStatus::system_error;
  return std::to_underlying(status);
}

int run_vet(VetArguments arguments, const GlobalOptions& global) {
  const Allocation allocation = Allocation::load_from_environment(get_current_environment());
  if (arguments.exactly && arguments.need == 0) throw UsageError("--exactly requires --need");
  if (arguments.need > allocation.nodes.size()) {
    throw UsageError("--need {} is more than the job's {}", arguments.need,
                     format_count(allocation.nodes.size(), "node"));
  }
  install_interrupt_handlers();
  const Site site = load_site(find_site_file(global.config));
  const fs::path base_directory =
      site.run_dir.empty() ? RunDirectory::get_user_runs_directory().parent_path() : fs::path(site.run_dir);
  // A user may run vet in every job, so the directory is kept only after a failure or with --run-dir.
  TemporaryRunDirectory directory(arguments.run_dir.empty() ? base_directory / "vet" : fs::path(arguments.run_dir));

  RunInfo& info = arguments.info;
  Strings& paths = info.request.suites.paths;
  if (paths.empty()) {
    paths.push_back(directory.get_path() / "vet.toml");
    write_file_atomically(paths.back(), kEmbeddedVetToml);
  }
  auto variants = load_suites(info.request.suites, site);
  info.mock_file = global.get_mock_file();
  info.start_time = get_wall_time();
  info.cluster_count = 1;
  RunState state = start_run({.info = info, .directory = directory}, [&](Run& run) {
    run.add_cluster(plan_allocation(std::move(variants), allocation, try_load_snapshot(info.mock_file)));
    vet_allocation(run);
  });
  const RunResults results = compute_run_results(state);
  directory.is_kept = results.exit_status != ExitStatus::passed || !arguments.run_dir.empty();
  if (!directory.is_kept) state.info.directory.clear();
  return print_vet_results(state, results, arguments, global);
}

}  // namespace

void declare_vet(CommandLine& program) {
  auto command = program.add_command("vet", "Inside a job: test its nodes, and print the good ones",
                                     "  good=$(slurm-rt vet --need 64 --exactly) && srun -N 64 -w \"$good\" ./train\n");
  const auto arguments = std::make_shared<VetArguments>();
  RunSettings& settings = arguments->info.settings;
  settings.max_wait = std::chrono::seconds(30);
  declare_suite_options(command, arguments->info.request.suites, "vet");
  command.add_option("--need", "N", arguments->need, 1, 1'000'000, "Exit 0 if this many nodes are good; default: all");
  command.add_flag("--exactly", arguments->exactly, "Print no more nodes than --need asks for");
  command.add_option(
      "--deadline", "TIME", [&](const std::string& text) { settings.deadline = parse_duration(text); },
      "Stop after this long; a node that is not done by then is bad");
  command.add_option(
      "--max-wait", "TIME", [&](const std::string& text) { settings.max_wait = parse_duration(text); },
      "How long a node may take to start (default 30s)");
  command.add_option("--run-dir", "DIR", arguments->run_dir,
                     "Create and keep the run directory under DIR; the nodes must see it");
  declare_output_options(command, arguments->output);
  command.set_action([arguments](const GlobalOptions& global) { return run_vet(*arguments, global); });
}

}  // namespace slurm_rt
