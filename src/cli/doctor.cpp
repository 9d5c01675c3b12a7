// `slurm-rt doctor`.

#include "slurm_rt/doctor/doctor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "commands.h"
#include "shared_options.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/report/json.h"
#include "slurm_rt/report/terminal_style.h"

namespace slurm_rt::doctor {
namespace {

std::string format_finding_text(const Finding& finding, const TerminalStyle& style) {
  constexpr std::array kLevelColors = {Status::pass, Status::skip, Status::flaky, Status::untested,
                                       Status::fail};  // indexed by Level
  const std::string indent = "\n" + std::string(24, ' ');
  Strings lines = split(finding.message, "\n");
  for (const auto& advice : split(finding.advice, "\n")) lines.push_back("-> " + advice);
  for (auto& line : lines) line = sanitize_text(line);
  const std::string level = fmt::format("{:<7}", to_upper(to_string(finding.level)));
  return fmt::format("{} {:<15} {}\n", style.colorize(level, kLevelColors.at(std::to_underlying(finding.level))),
                     to_string(finding.topic), join(lines, indent));
}

std::string format_finding_json(const Finding& finding) {
  return fmt::format(R"({{"topic": {}, "cluster": {}, "status": "{}", "message": {}, "advice": {}}})",
                     format_json_string(to_string(finding.topic)), format_json_string_or_null(finding.cluster),
                     to_string(finding.level), format_json_string(finding.message),
                     format_json_string_or_null(finding.advice));
}

int run_doctor(DoctorRequest request, bool json, const GlobalOptions& global) {
  request.site_file = global.config;
  request.mock_file = global.get_mock_file();
  install_interrupt_handlers();
  const TerminalStyle style = TerminalStyle::detect(STDOUT_FILENO, global.no_color);
  Strings items;
  auto worst_level = Level::ok;
  check_site(request, [&](const Finding& finding) {
    worst_level = std::max(worst_level, finding.level);
    items.push_back(format_finding_json(finding));
    if (!json) print_output(format_finding_text(finding, style));
  });
  if (json) print_output(fmt::format("{{\"format\": 1, \"findings\": [\n{}]}}\n", join(items, ",\n")));
  if (get_interrupt_count() > 0) return std::to_underlying(ExitStatus::interrupted);
  if (worst_level == Level::fail) return std::to_underlying(ExitStatus::failed);
  return std::to_underlying(worst_level == Level::unknown ? ExitStatus::untested : ExitStatus::passed);
}

}  // namespace
}  // namespace slurm_rt::doctor

void slurm_rt::declare_doctor(CommandLine& program) {
  auto command = program.add_command("doctor", "Check that this site is ready for slurm-rt, and report what to fix",
                                     "  slurm-rt doctor\n  slurm-rt doctor -p gpu -A benchmarks --max-wait 5m\n");
  const auto request = std::make_shared<doctor::DoctorRequest>();
  const auto json = std::make_shared<bool>();
  declare_selection_options(command, request->options);
  command.add_option("--run-dir", "DIR", request->run_dir, "Check this directory for runs, not the default one");
  command.add_option(
      "--max-wait", "TIME", [request](const std::string& text) { request->max_wait = parse_duration(text); },
      "How long the probe job may wait to start (default 30s)");
  command.add_flag("--dry-run", request->dry_run, "Submit no probe job, and so check nothing on a node");
  command.add_flag("--json", *json, "Print JSON");
  command.set_action(
      [request, json](const GlobalOptions& global) { return doctor::run_doctor(*request, *json, global); });
}
