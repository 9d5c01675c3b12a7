// `slurm-rt compare`.

#include <future>

#include "commands.h"
#include "run_locator.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/journal/journal.h"
#include "slurm_rt/report/comparison.h"
#include "table_options.h"

namespace slurm_rt {
namespace {

struct CompareArguments {
  std::string before;
  RunLocator after;
  double threshold = 0.05;
  bool check = false;
  TableOptions output;
};

double parse_threshold(const std::string& input) {
  std::string_view text = trim(input);
  const bool is_percent = text.ends_with('%');
  const auto number = is_percent ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!number || *number < 0) throw UsageError("'{}' is not a percentage, such as 5%", input);
  return *number / 100;
}

int print_comparison(const CompareArguments& arguments, const GlobalOptions& global) {
  if (arguments.before.empty()) throw UsageError("name the earlier run; 'slurm-rt history' lists them");
  const RunDirectory before_directory = RunLocator{arguments.before, arguments.after.run_dir}.find_directory(global);
  const RunDirectory after_directory = arguments.after.find_directory(global);
  auto before_future = std::async(std::launch::async, read_journal, before_directory);
  const RunState after = read_journal(after_directory);
  const RunState before = before_future.get();
  if (before.info.id == after.info.id) {
    throw UsageError("that would compare the run {} with itself; make a later run first, or name two", before.info.id);
  }
  if (before.info.mock_file.empty() != after.info.mock_file.empty())
    throw UsageError("only one of these runs was on a mock cluster; name two mock runs or two real runs");

  const Table changes =
      compare_runs({before, compute_run_results(before)}, {after, compute_run_results(after)}, arguments.threshold);
  arguments.output.print_table(changes, fmt::format("nothing changed from {} to {}", before.info.id, after.info.id));
  const bool has_regression = !changes.rows.empty() && changes.rows[0][0] == Cell("worse");
  return std::to_underlying(arguments.check && has_regression ? ExitStatus::failed : ExitStatus::passed);
}

}  // namespace

void declare_compare(CommandLine& program) {
  auto command =
      program.add_command("compare", "Show what changed between two runs",
                          "  slurm-rt compare 20270102-080000-123abc       from before a maintenance to the latest\n");
  const auto arguments = std::make_shared<CompareArguments>();
  command.add_option("BEFORE", "ID|DIRECTORY", arguments->before, "The earlier run");
  declare_run_locator(command, arguments->after);
  command.add_option(
      "--threshold", "N%", [arguments](const std::string& input) { arguments->threshold = parse_threshold(input); },
      "Show a metric that has changed by this much (default 5%)");
  command.add_flag("--check", arguments->check, "Exit 1 if anything is worse");
  arguments->output.declare_options(command);
  command.set_action([arguments](const GlobalOptions& global) { return print_comparison(*arguments, global); });
}

}  // namespace slurm_rt
