// The `process` check: the count and the resource usage of selected processes.
#include <cmath>

#include "../check_registry.h"
#include "../health_run_processes.h"

namespace slurm_rt::health {
namespace {

class ProcessCheck final : public CheckType {
 public:
  explicit ProcessCheck(CheckReader& reader) {
    program_ = reader.read_pattern("program");
    command_line_ = reader.read_pattern("command_line");
    user_ = reader.read_pattern("user");
    count_ = reader.read_range("count");
    cpu_ = reader.read_range("cpu", Unit::number, PercentPolicy::allowed);
    cpu_time_ = reader.read_range("cpu_time", Unit::seconds);
    rss_ = reader.read_range("rss", Unit::bytes, PercentPolicy::allowed);
    virtual_size_ = reader.read_range("virtual_size", Unit::bytes);
    if (!reader.table.has_key("program") && !reader.table.has_key("command_line") && !reader.table.has_key("user")) {
      reader.require_limit("program = \"munged\"");
    }
    if (!has_usage_limit()) count_ = count_.with_default(kAtLeastOne);
  }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the process table");
    const bool can_stop_at_min_count = !count_.max && !has_usage_limit();
    double count = 0;
    // Kernel threads are scanned last: a large node has thousands, and each requires an additional read.
    for (const bool scans_kernel_threads : {false, true}) {
      for (Process& process : execution.processes) {
        if (process.get_arguments().empty() != scans_kernel_threads || !matches_filter(process)) continue;
        if (is_health_run_process(execution.kernel_files, process)) continue;
        check_usage(process, execution);
        ++count;
        if (can_stop_at_min_count && count_.contains(count)) {
          execution.report_pass("found " + process.format_description());
          return;
        }
      }
    }
    execution.check_count(format_filter(), count, count_);
    if (!count_.is_set()) execution.report_pass(fmt::format("{} {} within limits", count, format_filter()));
  }

 private:
  [[nodiscard]] bool has_usage_limit() const {
    return cpu_.is_set() || cpu_time_.is_set() || rss_.is_set() || virtual_size_.is_set();
  }

  bool matches_filter(Process& process) const {
    return process.matches_program(program_) &&
           (!command_line_.is_set() || command_line_.matches_text(process.get_command_line())) &&
           process.matches_user(user_) && process.get_status().is_alive();
  }

  [[nodiscard]] std::string format_filter() const {
    std::string text = program_.is_set() ? program_.get_input() + " processes" : "processes";
    if (command_line_.is_set()) text += fmt::format(" like '{}'", command_line_.get_input());
    if (user_.is_set()) text += " of user " + user_.get_input();
    return text;
  }

  void check_usage(Process& process, CheckExecution& execution) const {
    const auto check_limit = [&](std::string_view label, double value, const Range& range, double total = 0) {
      if (range.contains(value, total)) return;
      execution.check_value(fmt::format("{} of {}", label, process.format_description()), value, range, total);
    };
    const ProcessStatus& status = process.get_status();
    // Below 1 s, the resolution of clock ticks is too coarse for a percentage.
    const double age = status.get_age_seconds();
    if (age >= 1) check_limit("the CPU percentage", std::floor(100 * status.cpu_seconds / age), cpu_, 100);
    check_limit("the CPU time", status.cpu_seconds, cpu_time_);
    check_limit("the virtual size", status.virtual_bytes, virtual_size_);
    if (rss_.is_set()) {
      check_limit("the resident size", status.rss_bytes, rss_, execution.kernel_files.get_meminfo_bytes("MemTotal"));
    }
  }

  TextPattern program_, command_line_, user_;
  Range count_, cpu_, cpu_time_, rss_, virtual_size_;
};

}  // namespace

std::unique_ptr<CheckType> read_process_check(CheckReader& reader) {
  return std::make_unique<ProcessCheck>(reader);
}

}  // namespace slurm_rt::health
