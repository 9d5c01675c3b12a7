// `slurm-rt run`.

#include <random>

#include "commands.h"
#include "run_launcher.h"
#include "shared_options.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/config/site_file.h"

namespace slurm_rt {
namespace {

void declare_limit_options(CommandLine& command, RunSettings& settings) {
  command.add_option(
      "--deadline", "TIME", [&](const std::string& text) { settings.deadline = parse_duration(text); },
      "Stop after this long, such as 2h; the rest is reported untested");
  command.add_option(
      "--max-wait", "TIME", [&](const std::string& text) { settings.max_wait = parse_duration(text); },
      "Cancel a job that has waited this long to start (default 1h)");
  command.add_option(
      "--file-wait", "TIME", [&](const std::string& text) { settings.file_wait = parse_duration(text); },
      "How long to wait for a finished job's files to appear in the run directory (default 60s)");
  command.add_option("--max-jobs", "N", settings.max_jobs, 1, 1'000'000,
                     "Jobs in each cluster's queue at once (default 500)");
  command.add_option("--nodes-per-job", "N", settings.nodes_per_job, 1, 4096,
                     "Let up to N idle nodes share a job (default: 128, once more than 16 can)");
  command.add_option("--retries", "N", settings.retries, 0, 100, "Retry a failed case, on the same nodes");
  command.add_option(
      "--max-untested", "N|N%", [&](const std::string& text) { settings.max_untested = CountOrPercent::parse(text); },
      "Exit 0 even if this many nodes go untested");
  command.add_flag("--wake", settings.wake, "Let Slurm power up the nodes that it has powered off");
}

void declare_group_options(CommandLine& command, RunInfo& info) {
  command.add_option("--group", "N", info.request.group, 1, 100'000,
                     "Run each test on groups of N nodes, and retest the members of those that fail");
  command.add_flag("--all-pairs", info.request.all_pairs, "Run each test on every pair of nodes");
  command.add_option("--max-rounds", "N", info.settings.max_rounds, 0, 100,
                     "Rounds of retesting after a group fails (default 5)");
}

void declare_drain_options(CommandLine& command, RunInfo& info) {
  RunSettings& settings = info.settings;
  command.add_flag("--drain", settings.drain, "Drain the nodes that fail");
  command.add_option(
      "--max-drain", "N|N%", [&](const std::string& text) { settings.max_drain = CountOrPercent::parse(text); },
      "Drain none if more than this many fail (default 10% of those tested, and at least 2)");
  command.add_flag("--return", info.request.returning,
                   "Test the nodes that these tests drained, inside a reservation, and return those that pass");
  command.add_option(
      "--audit-log", "FILE",
      [&](const std::string& text) { settings.audit_log = fs::absolute(fs::path(".") / text).lexically_normal(); },
      "Record changes of node state here (default ~/.local/state/slurm-rt/audit.jsonl)");
}

// Rejects conflicting options, and sets the defaults that depend on other options.
void resolve_run_options(RunInfo& info) {
  RunRequest& request = info.request;
  if (info.settings.max_drain && !info.settings.drain)
    throw UsageError("--max-drain limits --drain; add that, or remove it");
  if (request.all_pairs && request.group != 0 && request.group != 2)
    throw UsageError("--all-pairs means groups of 2; remove --group");
  if (request.all_pairs) request.group = 2;
  if (request.group > 0 && request.options.has_option("nodes"))
    throw UsageError("--group sets the number of nodes; remove -J nodes");
  if (info.local && (request.group > 0 || request.returning || info.settings.drain))
    throw UsageError("--group, --all-pairs, --drain and --return need Slurm; remove --local");
  if (request.suites.paths.empty() && (request.group > 1 || request.options.get_number("nodes").value_or(1) > 1))
    throw UsageError("the smoke suite tests one node at a time; for jobs of several, name a suite that calls srun");
  if (request.returning && request.sample > 0)
    throw UsageError("--return takes every node that the tests drained; narrow it with -w, not --sample");
  if (request.distribute.empty() && request.returning) request.distribute = "all";
  if (request.distribute.empty() && (request.group > 0 || request.sample > 0)) request.distribute = "idle";
}

int execute_run(LaunchRequest launch, const GlobalOptions& global) {
  RunInfo& info = launch.info;
  RunRequest& request = info.request;
  if (launch.detach && info.dry_run) throw UsageError("a dry run ends at once; remove --detach");
  resolve_run_options(info);
  if (request.sample > 0) print_diagnostic(fmt::format("sampling with --seed {}", request.seed));
  if (info.local) request.distribute.clear();
  info.mock_file = info.local ? "" : global.get_mock_file();
  if (const fs::path site_file = find_site_file(global.config); !site_file.empty())
    request.site_file = fs::absolute(site_file);
  return launch_run(std::move(launch), global);
}

}  // namespace

void declare_run(CommandLine& program) {
  auto command =
      program.add_command("run", "Run tests, once or on every node",
                          "  slurm-rt run --distribute=all                 the smoke suite on every node\n"
                          "  slurm-rt run suites/ --distribute -p gpu      your suites on a partition's idle nodes\n"
                          "  slurm-rt run stream.toml --distribute=avail -w 'nid[001-016]' --deadline 2h\n");
  const auto launch = std::make_shared<LaunchRequest>();
  RunRequest& request = launch->info.request;
  request.seed = std::random_device()() % 1'000'000;
  declare_suite_options(command, request.suites);
  command.add_option(
      "--distribute", "[=STATES]", [&](const std::string& text) { request.distribute = StateFilter(text).get_text(); },
      "Run on every node in these states: idle (the default), avail, all, or names such as 'idle|mixed'");
  declare_selection_options(command, request.options);
  command.add_flag("--any-cluster", request.any_cluster, "Of several clusters, test only the one that can start first");
  command.add_option("--repeat", "N", request.repeat, 1, 100'000, "Run each case this many times");
  command.add_option("--sample", "N", request.sample, 1, 1'000'000,
                     "Test this many of each cluster's selected nodes, chosen at random");
  command.add_option("--seed", "N", request.seed, 0, UINT32_MAX, "Select the same sample again");
  declare_group_options(command, launch->info);
  declare_limit_options(command, launch->info.settings);
  declare_drain_options(command, launch->info);
  command.add_flag("--dry-run", launch->info.dry_run, "Show the jobs, and submit none");
  command.add_flag("--local", launch->info.local, "Run on this machine, with no Slurm");
  command.add_flag("--detach", launch->detach, "Print the run's id and continue in the background");
  command.add_option("--run-dir", "DIR", launch->run_dir,
                     "Create the run directory under DIR; compute nodes must see it");
  declare_output_options(command, launch->output);
  command.set_action([launch](const GlobalOptions& global) { return execute_run(*launch, global); });
}

}  // namespace slurm_rt
