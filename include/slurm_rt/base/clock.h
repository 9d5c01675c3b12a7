#pragma once

// Time types, and the Clock interface.

#include <chrono>

namespace slurm_rt {

using Duration = std::chrono::milliseconds;
using Seconds = std::chrono::duration<double>;

// A monotonic time, for timeouts within one process.
using SteadyClock = std::chrono::steady_clock;
using SteadyTime = SteadyClock::time_point;

// A calendar time. Stored formats hold it as seconds since 1970, which this representation preserves exactly.
using WallTime = std::chrono::sys_time<Seconds>;

// The source of time for stateful classes. Unit tests pass a clock that advances only in sleep_for().
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual SteadyTime get_steady_time() const = 0;
  [[nodiscard]] virtual WallTime get_wall_time() const = 0;
  virtual void sleep_for(SteadyClock::duration duration) = 0;
};

// Returns the clock of this machine, which is thread-safe.
Clock& get_system_clock();

// Returns the calendar time of this machine, for code that has no Clock.
inline WallTime get_wall_time() {
  return std::chrono::system_clock::now();
}

inline double to_seconds(Seconds duration) {
  return duration.count();
}

inline double to_unix_seconds(WallTime time) {
  return time.time_since_epoch().count();
}

inline WallTime from_unix_seconds(double seconds) {
  return WallTime(Seconds(seconds));
}

}  // namespace slurm_rt
