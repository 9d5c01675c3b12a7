// The `stuck_processes` check: processes that remain in uninterruptible sleep without running.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

// Returns a key that is unique to `process` and changes whenever it runs.
std::string make_progress_key(const KernelFiles& kernel_files, Process& process) {
  const auto status = kernel_files.read_optional_file(fmt::format("/proc/{}/status", process.get_pid())).value_or("");
  static const Regex switch_count_regex(R"(^voluntary_ctxt_switches:\s*(\d+))");
  const auto match = switch_count_regex.find_match(status);
  return fmt::format("{}:{}:{}", process.get_pid(), process.get_status().start_ticks, match ? match->value : "");
}

class StuckProcessesCheck final : public CheckType {
 public:
  explicit StuckProcessesCheck(CheckReader& reader) {
    stuck_for_ = reader.table.read_duration("stuck_for").value_or(std::chrono::minutes(10));
    count_ = reader.read_range("count").with_default(kAtMostZero);
  }

  // The saved state has "KEY@AGE" for each blocked process: its progress key, and its age when the key was first seen.
  void run(CheckExecution& execution) const override {
    constexpr std::size_t kMaxTrackedCount = 64;
    execution.set_wait_target("the process table");
    std::map<std::string, double, std::less<>> first_seen_ages;
    for (const auto& entry : split(execution.saved_state, " ")) {
      std::string_view rest = entry;
      const auto key = take_until(rest, '@');
      if (const auto age = parse_number(rest)) first_seen_ages.emplace(key, *age);
    }
    Strings tracked;
    Strings stuck;
    for (Process& process : execution.processes) {
      const ProcessStatus& status = process.get_status();
      if (status.state != 'D' || status.is_kernel_thread) continue;  // some kernel threads idle in state D
      const double age = status.get_age_seconds();
      const std::string key = make_progress_key(execution.kernel_files, process);
      const double first_seen_age = first_seen_ages.try_emplace(key, age).first->second;
      if (tracked.size() < kMaxTrackedCount) tracked.push_back(fmt::format("{}@{:.2f}", key, first_seen_age));
      if (age - first_seen_age >= to_seconds(stuck_for_)) stuck.push_back(process.format_description());
    }
    execution.saved_state = join(tracked, " ");
    const auto count = static_cast<double>(stuck.size());
    execution.check_count("processes stuck for " + format_duration(stuck_for_), count, count_);
    if (!count_.contains(count) && !stuck.empty()) execution.report_failure("the first is {}", stuck.front());
  }

 private:
  Duration stuck_for_;
  Range count_;
};

}  // namespace

std::unique_ptr<CheckType> read_stuck_processes_check(CheckReader& reader) {
  return std::make_unique<StuckProcessesCheck>(reader);
}

}  // namespace slurm_rt::health
