// `slurm-rt service` and its subcommands.

#include "slurm_rt/service/daemon/service.h"

#include "commands.h"
#include "run_storage.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/model/run_results.h"
#include "slurm_rt/service/protocol/messages.h"
#include "slurm_rt/service/worker/entry_point.h"

namespace slurm_rt {
namespace {

struct ServiceArguments {
  bool once = false;
  bool json = false;
};

service::Invocation make_service_invocation(const GlobalOptions& global, bool once) {
  const fs::path file = find_site_file(global.config);
  if (file.empty())
    throw UsageError("the service needs a site file with a [service] table; write /etc/slurm-rt/site.toml");
  return {fs::absolute(file), global.get_mock_file(), once};
}

int print_service_status(const ServiceArguments& arguments, const GlobalOptions& global) {
  const auto [text, is_running, has_alert] =
      service::read_status(make_service_invocation(global, false), arguments.json);
  print_output(text);
  if (has_alert) return std::to_underlying(ExitStatus::failed);
  return std::to_underlying(is_running ? ExitStatus::passed : ExitStatus::untested);
}

}  // namespace

void declare_service(CommandLine& program) {
  auto command = program.add_command("service", "Keep every node tested, drain the bad ones and return the repaired",
                                     "  slurm-rt service           as systemd starts it\n"
                                     "  slurm-rt service --once    from cron\n  slurm-rt service status\n");
  const auto arguments = std::make_shared<ServiceArguments>();
  command.add_flag("--once", arguments->once, "Test the idle nodes that are due, then exit");

  auto status =
      command.add_command("status", "Show what the service is doing, its alerts and the nodes that are drained",
                          "  slurm-rt service status --json\n");
  status.add_flag("--json", arguments->json, "Print it as JSON");
  status.set_action([arguments](const GlobalOptions& global) { return print_service_status(*arguments, global); });

  command.add_command(std::string(service::kWorkerCommand), "").set_action([](const GlobalOptions&) {
    return service::run_worker({make_history_lookup(), save_run_results});
  });
  command.set_action([arguments](const GlobalOptions& global) {
    return service::run_service(make_service_invocation(global, arguments->once));
  });
}

}  // namespace slurm_rt
