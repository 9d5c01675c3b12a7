#pragma once

// The rules between a confirmed failure and a drain. The hook, `run --drain` and the service each confirm failures in
// their own way, and all pass them through plan_drains(). A new drain rule belongs there.

#include <span>

#include "slurm_rt/base/units.h"
#include "slurm_rt/policy/broken_test.h"
#include "slurm_rt/policy/drain_decision.h"

namespace slurm_rt {

// When more nodes than this fail, the cause is probably shared, so any choice of nodes would include good ones.
struct DrainLimit {
  std::optional<CountOrPercent> max_drain;  // by default 10% of `tested_count`, and at least 2
  std::size_t tested_count = 0;
  std::size_t failed_count = 0;

  [[nodiscard]] std::size_t get_max_count() const;
  [[nodiscard]] bool is_exceeded() const { return failed_count > get_max_count(); }
};

// A node that was returned `max_resumes` times within `window` is flapping, and its next drain is held.
struct FlapPolicy {
  std::size_t max_resumes = 0;
  Duration window{};
};

// The times at which slurm-rt returned one node to service, oldest first.
using ReturnTimes = std::vector<WallTime>;

// Appends `now`, and removes the times that have left the policy's window.
void record_return(ReturnTimes& return_times, const FlapPolicy& policy, WallTime now);

bool is_flapping(const ReturnTimes& return_times, const FlapPolicy& policy, WallTime now);

struct ConfirmedFailure {
  NodeDrainRequest drain;
  ReturnTimes return_times;
};

// A rule that is null does not apply.
struct DrainPolicy {
  std::optional<DrainLimit> limit;
  std::optional<BrokenTestEvidence> broken_test;
  std::optional<FlapPolicy> flap;
};

// Returns the drains to request: none if the limit is exceeded or the test is broken, and otherwise one for each
// failure, held if its node is flapping.
std::vector<NodeDrainRequest> plan_drains(std::span<const ConfirmedFailure> failures, const DrainPolicy& policy,
                                          WallTime now);

}  // namespace slurm_rt
