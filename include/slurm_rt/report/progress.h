#pragma once

// Prints the progress of a run on standard error: one updating line on a terminal, and otherwise a line every 10 s.

#include "slurm_rt/model/run_state.h"
#include "slurm_rt/report/terminal_style.h"

namespace slurm_rt {

class ProgressReporter : public RunObserver {
 public:
  // `initial_state` is empty unless the run is resumed. `is_verbose` adds a line for each job and case.
  ProgressReporter(const RunState& initial_state, TerminalStyle style, bool is_verbose);

  void on_event(const Event& event, const RunState& state) override;
  void on_notice(std::string_view message) override;
  void on_tick() override;

 private:
  void count_outcomes(const Outcomes& outcomes);
  void report_outcomes(const Outcomes& outcomes, const Plan& plan);
  // Erases the progress line, then prints `line` unless it is empty.
  void print_line(std::string_view line);

  TerminalStyle style_;
  bool is_verbose_;
  SteadyTime start_time_ = SteadyClock::now();
  SteadyTime last_progress_time_ = start_time_;
  bool is_progress_line_visible_ = false;
  std::size_t case_count_ = 0;
  std::size_t decided_count_ = 0;
  std::size_t failed_count_ = 0;
  std::size_t active_job_count_ = 0;
};

}  // namespace slurm_rt
