#include "slurm_rt/policy/backoff.h"

#include <doctest/doctest.h>

namespace slurm_rt {

TEST_CASE("the backoff doubles after the first failure, up to the maximum") {
  for (const auto& [failure_count, expected] : {std::pair(0U, 1), {1, 1}, {2, 2}, {3, 4}, {4, 5}, {5000, 5}})
    CHECK(to_seconds(compute_backoff(Duration(1000), failure_count, Duration(5000))) == expected);
}

}  // namespace slurm_rt
