#pragma once

// One srun step, in which each node runs the script of one of the run's jobs.

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/job/result_files.h"
#include "slurm_rt/journal/run.h"

namespace slurm_rt {

// The task of a step on one node.
struct StepTask {
  enum class State : std::uint8_t {
    active,
    finished,
    start_timed_out,
    hung,
    terminated,  // the step ended first
  };

  std::uint32_t job_index = 0;
  NodeId node = 0;
  ResultFiles files;
  ResultRecords records;
  State state = State::active;
  SteadyTime last_progress_time;

  [[nodiscard]] bool is_finished() const { return state == State::finished; }
};

class VetStep {
 public:
  // Starts srun.
  VetStep(const Run& run, const std::vector<std::uint32_t>& job_indexes);

  // Waits for up to 20 ms, and reads the records if that is due. Ends the step if no more records can arrive, or if the
  // run must stop.
  void poll_tasks();
  // No task is active after the step has ended.
  [[nodiscard]] bool has_ended() const { return !srun_; }

  [[nodiscard]] const std::vector<StepTask>& get_tasks() const { return tasks_; }
  [[nodiscard]] WallTime get_start_time() const { return start_time_; }

  // Returns the first error line of srun that names `node`.
  [[nodiscard]] std::optional<std::string> find_srun_error(const std::string& node) const;
  // Returns an empty string if srun printed no error.
  [[nodiscard]] std::string get_first_srun_error() const;

 private:
  [[nodiscard]] std::string make_launcher_script() const;
  void update_task(StepTask& task, bool is_step_running) const;
  void end_step();

  const Run& run_;
  Clock& clock_;
  const ClusterState& state_;
  std::vector<StepTask> tasks_;
  fs::path log_path_;
  WallTime start_time_ = clock_.get_wall_time();
  SteadyTime next_read_time_;
  std::optional<SteadyTime> srun_exit_time_;
  std::optional<Subprocess> srun_;
  Strings srun_errors_;
};

}  // namespace slurm_rt
