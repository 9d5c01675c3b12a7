// The entry point of slurm-rt. Converts an exception to a diagnostic and an exit status.

#include <array>
#include <csignal>

#include "commands.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/model/run_results.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {
namespace {

struct CommandEntry {
  std::string_view name;
  void (*declare)(CommandLine& program);
};

// In the order of --help.
constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", declare_run},
    {"nodes", declare_nodes},
    {"list", declare_list},
    {"validate", declare_validate},
    {"status", declare_status},
    {"resume", declare_resume},
    {"cancel", declare_cancel},
    {"rerun", declare_rerun},
    {"report", declare_report},
    {"history", declare_history},
    {"compare", declare_compare},
    {"vet", declare_vet},
    {"health", declare_health},
    {"import", declare_import},
    {"service", declare_service},
    {"doctor", declare_doctor},
});

// Declaring every command takes a quarter of the start-up time, so a command that is the first argument is declared
// alone.
void declare_commands(CommandLine& program, const Strings& arguments) {
  if (arguments == Strings{"--version"}) return;
  for (const CommandEntry& command : kCommands) {
    if (arguments.empty() || arguments[0] != command.name) continue;
    command.declare(program);
    return;
  }
  for (const CommandEntry& command : kCommands) command.declare(program);
  declare_complete(program);
  declare_help(program);
}

int run_program(const Strings& arguments) {
  try {
    if (arguments.size() == 1 && arguments[0] == kWorkerArgument) return serve_controller_calls();
    std::signal(SIGCHLD, SIG_DFL);  // an inherited SIG_IGN would make waitpid() fail
    return run_command_line(arguments, [&](CommandLine& program) { declare_commands(program, arguments); });
  } catch (const UsageError& error) {
    print_diagnostic(error.what());
    return std::to_underlying(ExitStatus::usage);
  } catch (const std::exception& error) {
    print_diagnostic(error.what());
    return std::to_underlying(get_interrupt_count() > 0 ? ExitStatus::interrupted : ExitStatus::system_error);
  }
}

}  // namespace
}  // namespace slurm_rt

int main(int argc, char** argv) {
  return slurm_rt::run_program({argv + 1, argv + argc});
}
