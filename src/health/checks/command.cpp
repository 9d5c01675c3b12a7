// The `command` check: the exit status and the output of a bash script or a Nagios plugin.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "../check_registry.h"
#include "../unkillable_processes.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt::health {
namespace {

// Defers the parent-death signal, so that this worker can kill the command if the supervisor exits.
CommandResult run_supervised_command(Command command) {
  int parent_death_signal = 0;
  prctl(PR_GET_PDEATHSIG, &parent_death_signal);
  const pid_t parent = getppid();
  prctl(PR_SET_PDEATHSIG, 0);
  command.should_stop = [parent] { return getppid() != parent; };
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a process that leaves this session remains a descendant
  CommandResult result = run_command(command);
  if (getppid() != parent) kill_own_descendants();
  prctl(PR_SET_PDEATHSIG, parent_death_signal);
  if (getppid() != parent && parent_death_signal != 0) kill(getpid(), parent_death_signal);
  return result;
}

void report_nagios_result(int exit_status, std::string_view output, CheckExecution& execution) {
  constexpr std::array kStatuses = {CheckStatus::pass, CheckStatus::warn, CheckStatus::fail};
  std::string_view first_line = take_until(output, '\n');
  const std::string summary = sanitize_text(trim(take_until(first_line, '|')), 200);  // omits the performance data
  execution.report_finding(exit_status < std::ssize(kStatuses) ? kStatuses.at(exit_status) : CheckStatus::unknown,
                           summary.empty() ? fmt::format("exit status {}", exit_status) : summary);
}

class CommandCheck final : public CheckType {
 public:
  explicit CommandCheck(CheckReader& reader) {
    reader.table.require_key("run");
    if (const auto script = reader.table.read_string("run")) {
      if (trim(*script).empty()) reader.table.add_error("run", "'run' is empty, so the check would always pass");
      script_ = replace_all(*script, "\r\n", "\n");  // bash does not accept Windows line endings
    }
    is_nagios_plugin_ = reader.table.read_boolean("nagios").value_or(false);
    line_patterns_ = reader.read_line_patterns();
    reader.for_each_value("exit_codes", [&](const std::string& text) {
      if (is_nagios_plugin_) throw UsageError("'nagios' defines the exit statuses; remove 'nagios' or 'exit_codes'");
      exit_codes_.push_back(parse_exit_status(text));
    });
    if (exit_codes_.empty()) exit_codes_ = {0};
  }

  [[nodiscard]] bool starts_processes() const override { return true; }

  void run(CheckExecution& execution) const override {
    // Omits leading `export` lines: a variable may hold a secret, and every user can read a drain reason.
    std::string_view excerpt = trim(script_);
    while (excerpt.starts_with("export ") && excerpt.contains('\n')) take_until(excerpt, '\n');
    execution.set_wait_target(fmt::format("`{}`", sanitize_text(excerpt, 80)));
    // The supervisor enforces the check's timeout and handles unkillable processes, so this timeout is longer.
    const CommandResult result = run_supervised_command({.argv = {"/bin/bash", "-e", "-o", "pipefail", "-c", script_},
                                                         .environment = execution.context.environment,
                                                         .timeout = execution.timeout + std::chrono::seconds(5),
                                                         .output_limit = 64 << 20});
    if (!result.exit_status) {
      execution.report_unknown("the command was stopped");
    } else if (is_nagios_plugin_) {
      report_nagios_result(*result.exit_status, trim(result.output), execution);
    } else {
      check_exit_status(*result.exit_status, trim(result.output), execution);
    }
    if (!line_patterns_.is_set() || execution.get_status() > CheckStatus::warn) return;
    if (result.is_output_truncated) {
      execution.report_unknown("the output is over 64 MiB; filter it in the command");
    } else {
      execution.check_lines("the output", result.output, line_patterns_, /*quote_line=*/true);
    }
  }

 private:
  void check_exit_status(int exit_status, std::string_view output, CheckExecution& execution) const {
    const std::string last_line = sanitize_text(output.substr(output.rfind('\n') + 1), 200);
    const std::string suffix = last_line.empty() ? "" : ": " + last_line;
    if (std::ranges::contains(exit_codes_, exit_status)) {
      execution.report_pass(fmt::format("exit status {}{}", exit_status, suffix));
    } else {
      execution.report_failure("exit status {}, expected {}{}", exit_status, exit_codes_.front(), suffix);
    }
  }

  std::string script_;
  bool is_nagios_plugin_;
  LinePatterns line_patterns_;
  std::vector<int> exit_codes_;
};

}  // namespace

std::unique_ptr<CheckType> read_command_check(CheckReader& reader) {
  return std::make_unique<CommandCheck>(reader);
}

}  // namespace slurm_rt::health
