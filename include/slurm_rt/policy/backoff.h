#pragma once

// The delay before a node is tested again after consecutive failures.

#include "slurm_rt/base/clock.h"

namespace slurm_rt {

// Returns `initial_delay`, doubled for each failure after the first, and at most `max_delay`.
Seconds compute_backoff(Duration initial_delay, unsigned failure_count, Duration max_delay);

}  // namespace slurm_rt
