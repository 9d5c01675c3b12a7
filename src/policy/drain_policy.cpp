#include "slurm_rt/policy/drain_policy.h"

#include <algorithm>
#include <utility>

namespace slurm_rt {

std::size_t DrainLimit::get_max_count() const {
  return max_drain ? max_drain->resolve_count(tested_count) : std::max<std::size_t>(2, tested_count / 10);
}

void record_return(ReturnTimes& return_times, const FlapPolicy& policy, WallTime now) {
  std::erase_if(return_times, [&](WallTime time) { return now - time >= policy.window; });
  return_times.push_back(now);
}

bool is_flapping(const ReturnTimes& return_times, const FlapPolicy& policy, WallTime now) {
  const auto recent_count =
      std::ranges::count_if(return_times, [&](WallTime time) { return now - time < policy.window; });
  return std::cmp_greater_equal(recent_count, policy.max_resumes);
}

std::vector<NodeDrainRequest> plan_drains(std::span<const ConfirmedFailure> failures, const DrainPolicy& policy,
                                          WallTime now) {
  if ((policy.limit && policy.limit->is_exceeded()) || policy.broken_test) return {};
  std::vector<NodeDrainRequest> drains;
  for (const ConfirmedFailure& failure : failures) {
    DrainReason& reason = drains.emplace_back(failure.drain).request.reason;
    if (policy.flap && is_flapping(failure.return_times, *policy.flap, now)) reason.is_held = true;
  }
  return drains;
}

}  // namespace slurm_rt
