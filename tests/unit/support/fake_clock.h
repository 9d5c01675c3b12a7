#pragma once

#include <functional>

#include "slurm_rt/base/clock.h"

namespace slurm_rt {

// A clock that advances only in sleep_for().
class FakeClock final : public Clock {
 public:
  static constexpr WallTime kStartTime{Seconds(1.8e9)};

  SteadyClock::duration elapsed{};
  std::function<void()> after_sleep;  // lets a test act while the code under test waits

  [[nodiscard]] SteadyTime get_steady_time() const override { return SteadyTime(std::chrono::hours(24) + elapsed); }
  [[nodiscard]] WallTime get_wall_time() const override { return kStartTime + elapsed; }

  void sleep_for(SteadyClock::duration duration) override {
    elapsed += duration;
    if (after_sleep) after_sleep();
  }
};

}  // namespace slurm_rt
