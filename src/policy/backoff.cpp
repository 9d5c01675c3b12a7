#include "slurm_rt/policy/backoff.h"

#include <algorithm>
#include <cmath>

namespace slurm_rt {

Seconds compute_backoff(Duration initial_delay, unsigned failure_count, Duration max_delay) {
  const int doubling_count = static_cast<int>(std::clamp(failure_count, 1U, 40U)) - 1;
  return std::min<Seconds>(Seconds(std::ldexp(to_seconds(initial_delay), doubling_count)), max_delay);
}

}  // namespace slurm_rt
