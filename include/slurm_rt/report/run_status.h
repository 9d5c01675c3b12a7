#pragma once

// The completion status of a run, which every report states.

#include <cstdint>
#include <string_view>

namespace slurm_rt {

enum class RunStatus : std::uint8_t {
  running,   // a process holds the run's lock, and the run has not ended
  finished,  // the run has ended, and no cluster stopped early
  stopped,   // the run is incomplete, and no process is executing it
};

// Returns the value of the JSON report's `run.state` field.
constexpr std::string_view to_string(RunStatus status) {
  if (status == RunStatus::running) return "running";
  return status == RunStatus::finished ? "finished" : "stopped";
}

}  // namespace slurm_rt
