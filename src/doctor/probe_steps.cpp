#include "slurm_rt/doctor/probe_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/hook/verify.h"

namespace slurm_rt::doctor {
namespace {

constexpr std::array kLaunchErrors = {ErrorCode::node_drained_at_launch, ErrorCode::launch_failed,
                                      ErrorCode::launch_requeued, ErrorCode::launch_requeued_and_held,
                                      ErrorCode::job_cancelled};
constexpr std::array kRunDirectoryErrors = {
    ErrorCode::case_directory_failed,      ErrorCode::output_lost,
    ErrorCode::job_lost_after_start,       ErrorCode::records_missing,
    ErrorCode::records_truncated,          ErrorCode::run_directory_not_visible,
    ErrorCode::run_directory_not_writable, ErrorCode::run_directory_not_writable_on_node};

}  // namespace

std::vector<ProbeStep> make_probe_steps(const HookInstallation& installation) {
  std::vector<ProbeStep> steps = {{.topic = Topic::srun,
                                   .command = "srun true",
                                   .success_message = "launched a step",
                                   .advice = "Parallel tests and vet need Slurm's srun on the job's PATH"}};
  for (const auto& hook_command : installation.commands) {
    steps.push_back({.topic = Topic::hook_on_node,
                     .command = hook_command + " --verify",
                     .success_message = "has its checks, and can reach the controller" +
                                        (installation.commands.size() > 1 ? ": " + hook_command : ""),
                     .advice = "Fix that on every node; slurm-rt-hook --verify checks one again"});
  }
  for (const auto& path : installation.unresolved_scripts) {
    if (!path.starts_with('/') || path.find_first_of("*?[") != std::string::npos) continue;
    // `test -e` would also fail for a directory that only root may search.
    steps.push_back(
        {.topic = Topic::hook_on_node,
         .command = fmt::format("! grep 'No such file' <<< \"$(LC_ALL=C ls -dL {} 2>&1)\"", quote_shell_word(path)),
         .advice = "Correct that path in slurm.conf, or install the file on every node"});
  }
  return steps;
}

// All steps are in one test, since each test that a failed launch leaves unstarted would get a new job.
std::string format_probe_suite(const std::vector<ProbeStep>& steps) {
  std::string script;
  for (const auto& step : steps) {
    script += fmt::format(
        "status=0; output=$(exec 2>&1; {}) || status=$?\n"
        "echo \"$status $(tail -n 5 <<< \"$output\" | tr '\\n' ' ')\"\n",
        step.command);
  }
  return fmt::format("[[test]]\nname = 'doctor'\ntime_limit = '{}s'\nrun = {}\n", 30 * steps.size(),
                     quote_toml_string(script));
}

Finding evaluate_unstarted_probe(const CaseResult& result, const std::string& node, const Strings& prologs) {
  const std::string message = node + ": " + result.reason;
  if (std::ranges::contains(kLaunchErrors, result.error_code)) {
    const bool is_prolog_suspected =
        !prologs.empty() || result.reason.contains("Prolog error");  // Slurm's drain reason
    const std::string prolog_name = prologs.empty() ? "Prolog" : "Prolog " + join(prologs, ", ");
    const std::string prolog_advice =
        is_prolog_suspected ? fmt::format("Check the {}: Slurm drains each node on which it fails. ", prolog_name) : "";
    return {
        Topic::launch, result.status == Status::untested ? Level::unknown : Level::fail, message,
        fmt::format("{}slurmd's log on {} has the cause\nOnce it is fixed: scontrol update nodename={} state=resume",
                    prolog_advice, node, node)};
  }
  if (std::ranges::contains(kRunDirectoryErrors, result.error_code)) {
    return {Topic::run_directory, Level::fail, message,
            "Set run_dir in the site file to a directory that the nodes share with this machine"};
  }
  if (result.status != Status::untested) return {Topic::launch, Level::fail, message};
  if (result.error_code == ErrorCode::job_refused) {
    return {Topic::job, Level::fail, result.reason,
            "Add what sbatch needs here, such as -A or -p, or put it in the site file's `access`"};
  }
  return {Topic::job, Level::unknown, "it did not run: " + result.reason,
          "Name an idle partition or node with -p or -w, or wait longer with --max-wait"};
}

Findings evaluate_probe_steps(const std::vector<ProbeStep>& steps, const Strings& output_lines,
                              const CaseResult& result, const std::string& node) {
  Findings findings;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const ProbeStep& step = steps[i];
    if (i == output_lines.size() && result.status == Status::fail) {
      findings.push_back({step.topic, Level::fail, node + ": " + result.reason, step.advice});
    } else if (i >= output_lines.size()) {
      findings.push_back({step.topic, Level::unknown, node + " reported no result for: " + step.command});
    } else {
      std::string_view output = output_lines[i];
      const std::string_view status = take_until(output, ' ');
      const std::string message = trim(output).empty() ? fmt::format("{}: exit status {}", node, status)
                                                       : fmt::format("{}: {}", node, trim(output));
      if (step.topic == Topic::hook_on_node && parse_integer(status) == health::kExitPartlyVerified) {
        findings.push_back({step.topic, Level::warn, message});
      } else if (status != "0") {
        findings.push_back({step.topic, Level::fail, message, step.advice});
      } else if (!step.success_message.empty()) {
        findings.push_back({step.topic, Level::ok, node + " " + step.success_message});
      }
    }
  }
  return findings;
}

}  // namespace slurm_rt::doctor
