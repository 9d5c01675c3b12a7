// `slurm-rt report`.

#include "commands.h"
#include "report.schema.json.h"
#include "run_locator.h"
#include "run_output.h"
#include "slurm_rt/journal/journal.h"

namespace slurm_rt {

void declare_report(CommandLine& program) {
  auto command =
      program.add_command("report", "Print a run's results again, with its exit status",
                          "  slurm-rt report --json\n  slurm-rt report --html report.html --junit junit.xml\n");
  const auto locator = std::make_shared<RunLocator>();
  const auto output = std::make_shared<OutputOptions>();
  declare_run_locator(command, *locator);
  declare_output_options(command, *output);
  const auto schema = std::make_shared<bool>();
  command.add_flag("--schema", *schema, "Print the JSON Schema of --json instead");
  command.set_action([locator, output, schema](const GlobalOptions& global) {
    if (*schema) {
      print_output(kEmbeddedReportSchema);
      return 0;
    }
    const RunDirectory directory = locator->find_directory(global);
    const bool is_locked = is_run_locked(directory);
    // Never freed: the process is about to end, and freeing a large run takes a tenth of its time.
    static const RunState& run = *new RunState(read_journal(directory));
    return print_run_results(run, get_run_status(run, is_locked), *output, global);
  });
}

}  // namespace slurm_rt
