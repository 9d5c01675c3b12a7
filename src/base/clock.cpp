#include "slurm_rt/base/clock.h"

#include <thread>

namespace slurm_rt {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] SteadyTime get_steady_time() const override { return SteadyClock::now(); }
  [[nodiscard]] WallTime get_wall_time() const override { return slurm_rt::get_wall_time(); }
  void sleep_for(SteadyClock::duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

Clock& get_system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace slurm_rt
