// `slurm-rt history` and its subcommands.

#include "slurm_rt/history/history.h"

#include <set>

#include "commands.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/units.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/journal/journal.h"
#include "table_options.h"

namespace slurm_rt {
namespace {

struct HistoryArguments {
  HistoryFilter filter;
  TableOptions output;
  std::string hostlist;
  std::optional<Duration> older_than;
  Strings directories;
};

using SharedHistoryArguments = std::shared_ptr<HistoryArguments>;

WallTime get_time_before_now(Duration age) {
  return get_wall_time() - age;
}

fs::path require_history_path(const GlobalOptions& global) {
  fs::path file = get_history_path(!global.mock.empty());
  if (file.empty()) throw UsageError("SLURM_RT_HISTORY is off; unset it, or name a file in it");
  return file;
}

using HistoryQuery = std::function<Table(const History&, const HistoryFilter&)>;

void declare_query(CommandLine& command, const SharedHistoryArguments& arguments, const HistoryQuery& query) {
  command.add_option("-M,--cluster", "NAME", arguments->filter.cluster, "Only this cluster");
  command.add_option("--limit", "N", arguments->filter.limit, 1, 10'000'000, "The length of the list (default 20)");
  arguments->output.declare_options(command);
  command.set_action([arguments, query](const GlobalOptions& global) {
    HistoryFilter& filter = arguments->filter;
    filter.cluster = to_lower(trim(filter.cluster));
    if (!arguments->hostlist.empty()) filter.nodes = expand_hostlist(arguments->hostlist);
    const fs::path file = require_history_path(global);
    arguments->output.print_table(query(History(file, History::Access::read), filter),
                                  fmt::format("nothing in the history {} matches", file.string()));
    return 0;
  });
}

void declare_since_option(CommandLine& command, HistoryFilter& filter) {
  command.add_option(
      "--since", "TIME", [&filter](const std::string& text) { filter.since = get_time_before_now(parse_age(text)); },
      "Only runs of the last TIME, such as 30d");
}

void declare_queries(CommandLine& history, const SharedHistoryArguments& arguments) {
  HistoryFilter& filter = arguments->filter;
  const auto declare_test_option = [&](CommandLine& command) {
    command.add_option("-n,--test", "GLOB", filter.test, "Only tests whose name matches, or this one variant");
  };

  auto node = history.add_command("node", "Show nodes' results in each run",
                                  "  slurm-rt history node nid0042\n  slurm-rt history node nid0042 --test '*'\n");
  node.add_option("NODES", "HOSTLIST", arguments->hostlist, "The nodes");
  declare_test_option(node);
  declare_since_option(node, filter);
  declare_query(node, arguments, [](const History& database, const HistoryFilter& query_filter) {
    if (query_filter.nodes.empty()) throw UsageError("name a node, as in 'slurm-rt history node nid0042'");
    return query_filter.test.empty() ? database.query_verdicts(query_filter) : database.query_results(query_filter);
  });

  auto metric =
      history.add_command("metric", "Show metrics' values in each run",
                          "  slurm-rt history metric triad\n  slurm-rt history metric triad -w nid0042 --csv\n");
  metric.add_option("METRIC", "GLOB", filter.metric, "Its name; default: all");
  metric.add_option("-w,--nodelist", "HOSTLIST", arguments->hostlist, "These nodes' own values");
  declare_test_option(metric);
  declare_since_option(metric, filter);
  declare_query(metric, arguments, [](const History& database, const HistoryFilter& query_filter) {
    return query_filter.nodes.empty() ? database.query_metric_by_run(query_filter)
                                      : database.query_metric_by_node(query_filter);
  });

  auto untested = history.add_command("untested", "List the nodes that have been untested the longest",
                                      "  slurm-rt history untested --suite suites/gpu.toml --limit 100\n");
  untested.add_option("-w,--nodelist", "HOSTLIST", arguments->hostlist, "Only these nodes");
  untested.add_option(
      "--suite", "PATH", [&filter](const std::string& path) { filter.suite = path; },
      "Count only runs of this whole file or directory");
  declare_test_option(untested);
  declare_query(untested, arguments, [](const History& database, const HistoryFilter& query_filter) {
    if (query_filter.suite && !query_filter.test.empty()) throw UsageError("choose one of --suite and --test");
    return database.query_longest_untested(query_filter);
  });

  declare_since_option(history, filter);
  declare_query(history, arguments, &History::query_runs);
}

std::set<fs::path> find_runs_to_index(const Strings& named_directories, const GlobalOptions& global) {
  std::vector<fs::path> directories(named_directories.begin(), named_directories.end());
  if (named_directories.empty())
    directories = {RunDirectory::get_user_runs_directory(), load_site(find_site_file(global.config)).run_dir};
  std::set<fs::path> runs;
  for (const auto& directory : directories) {
    const auto directory_runs = RunDirectory::list_runs(directory);
    if (directory_runs.empty() && !named_directories.empty())
      throw UsageError("there is no run in {}", directory.string());
    for (const auto& run : directory_runs) runs.insert(run.get_path());
  }
  return runs;
}

int rebuild_history(const Strings& directories, const GlobalOptions& global) {
  const fs::path file = require_history_path(global);
  const auto runs = find_runs_to_index(directories, global);
  History history(file, History::Access::write);
  std::size_t added_count = 0;
  bool has_invalid_journal = false;
  for (const auto& directory : runs) {
    RunState run;
    try {
      run = read_journal(RunDirectory(directory));
    } catch (const Error& error) {
      print_diagnostic(error.what());
      has_invalid_journal = true;
      continue;
    }
    if (run.info.mock_file.empty() != global.mock.empty() || is_run_locked(RunDirectory(directory))) continue;
    history.record_run(run, compute_run_results(run));
    ++added_count;
  }
  print_output(fmt::format("Read {} into {}\n", format_count(added_count, "run"), sanitize_text(file.string())));
  return std::to_underlying(has_invalid_journal ? ExitStatus::system_error : ExitStatus::passed);
}

void declare_maintenance_commands(CommandLine& history, const SharedHistoryArguments& arguments) {
  auto rebuild =
      history.add_command("rebuild", "Read run directories into the history", "  slurm-rt history rebuild\n");
  rebuild.add_option("DIRECTORY", "PATH", arguments->directories, "Runs, or directories of them; default: your own");
  rebuild.set_action(
      [arguments](const GlobalOptions& global) { return rebuild_history(arguments->directories, global); });

  auto prune = history.add_command("prune", "Remove old runs from the history; their directories stay",
                                   "  slurm-rt history prune --older-than 180d\n");
  prune.add_option(
      "--older-than", "TIME", [arguments](const std::string& text) { arguments->older_than = parse_age(text); },
      "Remove the runs that started longer ago than this");
  prune.set_action([arguments](const GlobalOptions& global) {
    if (!arguments->older_than) throw UsageError("give the age of the runs to remove, as in --older-than 180d");
    const auto count = History(require_history_path(global), History::Access::write)
                           .prune_runs(get_time_before_now(*arguments->older_than));
    print_output(fmt::format("Removed {}\n", format_count(count, "run")));
    return 0;
  });
}

}  // namespace

void declare_history(CommandLine& program) {
  auto history = program.add_command("history", "List earlier runs, or the results of a node or metric",
                                     "  slurm-rt history\n  slurm-rt history node nid0042\n"
                                     "  slurm-rt history metric triad\n  slurm-rt history untested\n");
  const auto arguments = std::make_shared<HistoryArguments>();
  declare_queries(history, arguments);
  declare_maintenance_commands(history, arguments);
}

}  // namespace slurm_rt
