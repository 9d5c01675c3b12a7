// One run of one check: the inputs of CheckType::run(), and its findings.
#pragma once

#include <functional>

#include "slurm_rt/health/check_context.h"
#include "slurm_rt/health/health_config.h"
#include "slurm_rt/health/process_table.h"

namespace slurm_rt::health {

// Keeps only the findings that have the worst status.
class CheckExecution {
 public:
  CheckExecution(KernelFiles& files, ProcessTable& process_table, const CheckContext& check_context,
                 Duration check_timeout)
      : kernel_files(files), processes(process_table), context(check_context), timeout(check_timeout) {}

  void report_finding(CheckStatus status, std::string message);
  void report_pass(std::string message) { report_finding(CheckStatus::pass, std::move(message)); }
  void report_unknown(std::string message) { report_finding(CheckStatus::unknown, std::move(message)); }
  template <class... Args>
  void report_failure(fmt::format_string<Args...> format, Args&&... args) {
    report_finding(CheckStatus::fail, fmt::format(format, std::forward<Args>(args)...));
  }

  // Reports whether `count` is in `range`, as in "7 of 8 GPUs". Does nothing if `range` is not set.
  void check_count(std::string_view plural_noun, double count, const Range& range);
  // Reports whether `value` is in `range`, or `unknown` for nullopt. Does nothing if `range` is not set. `total` and
  // `tolerance` are those of Range::contains().
  void check_value(std::string_view label, std::optional<double> value, const Range& range, double total = 0,
                   double tolerance = 0);
  // Reports a failure for each pattern that `text` violates. A rejected line is quoted only if `quote_line` is true,
  // because every user can read a drain reason.
  void check_lines(std::string_view label, std::string_view text, const LinePatterns& patterns, bool quote_line);

  // Names the resource that the check accesses next, for the message of a timeout.
  void set_wait_target(std::string_view target) const {
    if (on_wait_target) on_wait_target(target);
  }

  [[nodiscard]] CheckStatus get_status() const { return status_; }
  [[nodiscard]] const Strings& get_findings() const { return findings_; }

  KernelFiles& kernel_files;
  ProcessTable& processes;
  const CheckContext& context;
  Duration timeout;
  std::string saved_state;  // initially that of the previous run; the check may replace it
  bool is_partial = false;  // see CheckResult
  std::function<void(std::string_view)> on_wait_target;

 private:
  CheckStatus status_ = CheckStatus::pass;
  Strings findings_;
};

// Runs `check` in the calling process, without enforcing its timeout. An exception becomes an `unknown` finding.
CheckResult execute_check(const Check& check, CheckExecution execution);

}  // namespace slurm_rt::health
