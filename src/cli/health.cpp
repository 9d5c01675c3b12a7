// `slurm-rt health check` and `slurm-rt health init`.

#include <nlohmann/json.hpp>

#include "commands.h"
#include "slurm_rt/health/check_generator.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/hook/selection.h"
#include "slurm_rt/model/run_results.h"

namespace slurm_rt::health {
namespace {

struct HealthCheckArguments {
  std::optional<HookPhase> phase;
  std::string node;
  Strings check_names;
  bool json = false;
  bool for_suite = false;
};

HealthConfig load_filtered_config(const std::string& file, const Strings& check_names) {
  HealthConfig config = load_health_config(file);
  Strings names;
  for (const auto& check : config.checks) names.push_back(check.name);
  for (const auto& name : check_names) {
    if (!contains(names, name))
      throw UsageError("{} has no check '{}'; {}", file, name, format_suggestion(name, names));
  }
  if (!check_names.empty())
    std::erase_if(config.checks, [&](const Check& check) { return !contains(check_names, check.name); });
  return config;
}

std::string format_checks_json(const std::string& node, const std::vector<CheckResult>& results) {
  auto checks = nlohmann::ordered_json::array();
  for (const auto& result : results) {
    checks.push_back({{"name", result.name},
                      {"status", to_string(result.status)},
                      {"message", result.message},
                      {"timed_out", result.timed_out},
                      {"seconds", result.elapsed_seconds}});
  }
  return nlohmann::ordered_json{{"format", 1}, {"node", node}, {"checks", checks}}.dump(2) + "\n";
}

std::string format_checks_table(const std::vector<CheckResult>& results) {
  std::size_t width = 0;
  for (const auto& result : results) width = std::max(width, result.name.size());
  std::string text;
  for (const auto& result : results) {
    text += fmt::format("{:<7} {:<{}}  {}\n", to_upper(to_string(result.status)), result.name, width, result.message);
  }
  return text;
}

ExitStatus get_checks_exit_status(const std::vector<CheckResult>& results) {
  CheckStatus worst_status = results.empty() ? CheckStatus::unknown : CheckStatus::pass;
  for (const auto& result : results) worst_status = std::max(worst_status, result.status);
  if (worst_status == CheckStatus::fail) return ExitStatus::failed;
  return worst_status == CheckStatus::unknown ? ExitStatus::untested : ExitStatus::passed;
}

int check_node(const HealthCheckArguments& arguments, const GlobalOptions& global) {
  const auto start_time = SteadyClock::now();
  const HealthConfig config =
      load_filtered_config(global.config.empty() ? kDefaultHealthFile : global.config, arguments.check_names);
  Environment environment = get_current_environment();
  if (!arguments.node.empty()) environment["SLURMD_NODENAME"] = arguments.node;
  CheckContext context =
      make_check_context(environment, arguments.phase.value_or(HookPhase::periodic), config.slurm_conf);
  if (!environment.contains("SLURM_JOB_ID")) context.job_gpus.reset();

  const HookStateStore store(config, context.node, HookStateStore::IfMissing::ignore);
  const HookState state = store.load();
  const CheckSelection selection = select_checks(config, context, state, arguments.phase);
  auto results = run_checks(selection.checks, context,
                            store.make_run_settings(state, start_time + config.get_check_budget(context.phase)));
  results.append_range(selection.unknown_results);

  if (arguments.for_suite) {
    print_output(results.empty() ? "the check is not for this node\n" : results[0].message + "\n");
    if (results.empty()) return kExitCheckNotApplicable;
  } else {
    print_output(arguments.json ? format_checks_json(context.node, results) : format_checks_table(results));
    if (results.empty())
      print_diagnostic(fmt::format("no check is for the node {}; --node gives Slurm's name for it", context.node));
  }
  return std::to_underlying(get_checks_exit_status(results));
}

int print_generated_checks(const GlobalOptions& /*global*/) {
  std::string text =
      "# Made by `slurm-rt health init`. Remove what differs between good nodes, or limit it with `nodes` or "
      "`features`.\n\n"
      "[health]\nreport_only = true  # log, but drain nothing; remove this once the logs are quiet\n";
  KernelFiles kernel_files;
  CheckNameGenerator name_generator;
  for (auto& draft : generate_checks(kernel_files)) {
    draft.name = name_generator.generate_name(draft.name);
    text += "\n" + format_toml(draft);
  }
  print_output(text);
  return 0;
}

void declare_health_check(CommandLine& group) {
  auto command =
      group.add_command("check", "Run the health checks on this node, and change nothing",
                        "  slurm-rt health check\n  slurm-rt health check --config new.toml --context prolog --json");
  const auto arguments = std::make_shared<HealthCheckArguments>();
  command.add_option(
      "--context", "CONTEXT", [arguments](const std::string& text) { arguments->phase = parse_hook_phase(text); },
      "Only the checks of prolog, epilog or periodic");
  command.add_option("--node", "NAME", arguments->node, "Slurm's name for this node, if it is not the short host name");
  command.add_option("--only", "NAME", arguments->check_names, "Only this check; may be repeated");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.add_flag("--for-suite", arguments->for_suite, "");  // prints only the message, for a suite's `health` test
  command.set_action([arguments](const GlobalOptions& global) { return check_node(*arguments, global); });
}

}  // namespace
}  // namespace slurm_rt::health

void slurm_rt::declare_health(CommandLine& program) {
  auto group =
      program.add_command("health", "Check this node, or describe it as health checks",
                          "  slurm-rt health init > health.toml\n  slurm-rt health check --config health.toml\n");
  group.set_action([](const GlobalOptions&) -> int { throw UsageError("write `health check` or `health init`"); });
  health::declare_health_check(group);
  group
      .add_command("init", "Print checks that describe this node, which should be a good one",
                   "  slurm-rt health init > /etc/slurm-rt/health.toml")
      .set_action(health::print_generated_checks);
  declare_node_request_command(group);
}
