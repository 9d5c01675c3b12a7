#pragma once

// Decides when to poll the controller: soon after a sign of change, and with exponential backoff otherwise. After a
// burst of kMaxBurstCount polls, the rate is at most one poll in kSustainedInterval.

#include <algorithm>

#include "slurm_rt/base/clock.h"

namespace slurm_rt {

class PollRateLimiter {
 public:
  [[nodiscard]] bool is_poll_due(SteadyTime now) const {
    return now >= last_poll_time_ + interval_ && now >= earliest_poll_time_;
  }

  void record_poll(SteadyTime start_time, SteadyTime end_time) {
    last_poll_time_ = end_time;
    interval_ = std::min(interval_ * 2, kMaxInterval);
    next_token_time_ = std::max(next_token_time_, end_time - kMaxBurstCount * kSustainedInterval) + kSustainedInterval;
    const auto overload_delay =
        std::min<SteadyClock::duration>((end_time - start_time - kSustainedInterval) * 2, kMaxInterval);
    earliest_poll_time_ = std::max(next_token_time_, end_time + overload_delay);
  }

  // Resets the backoff. The interval is shorter if `may_end_run`, because the user waits for that poll.
  void expect_change(bool may_end_run = false) { interval_ = may_end_run ? kBaseInterval / 4 : kBaseInterval; }

 private:
  static constexpr Duration kBaseInterval{80};
  static constexpr Duration kMaxInterval{10'000};
  static constexpr Duration kSustainedInterval{1000};
  static constexpr int kMaxBurstCount = 60;

  Duration interval_ = kBaseInterval;
  SteadyTime last_poll_time_;
  SteadyTime next_token_time_;  // of the token bucket
  SteadyTime earliest_poll_time_;
};

}  // namespace slurm_rt
