#include "runner_fixture.h"

namespace slurm_rt {
namespace {

struct LimiterFixture {
  // Advances `now` to the next poll, records that poll, and returns the delay before it in milliseconds.
  int wait_for_poll(Duration request_duration = 0ms) {
    int delay_ms = 0;
    for (; !limiter.is_poll_due(now); now += 10ms) delay_ms += 10;
    limiter.record_poll(now, now + request_duration);
    now += request_duration;
    return delay_ms;
  }

  PollRateLimiter limiter;
  SteadyTime now{24h};
};

}  // namespace

TEST_CASE_FIXTURE(LimiterFixture, "poll rate limiter: without a change, the interval doubles up to 10 s") {
  for (const int expected_ms : {0, 160, 320, 640, 1280, 2560, 5120, 10'000, 10'000})
    CHECK(wait_for_poll() == expected_ms);
}

TEST_CASE_FIXTURE(LimiterFixture, "poll rate limiter: a change resets the interval to 80 ms, or 20 ms near the end") {
  for (int i = 0; i < 5; ++i) wait_for_poll();
  limiter.expect_change();
  CHECK(wait_for_poll() == 80);
  limiter.expect_change(true);
  CHECK(wait_for_poll() == 20);
}

TEST_CASE_FIXTURE(LimiterFixture, "poll rate limiter: after the burst, constant changes get one poll a second") {
  std::vector<int> delays_ms;
  for (int i = 0; i < 70; ++i) {
    limiter.expect_change(true);
    delays_ms.push_back(wait_for_poll());
  }
  CHECK(delays_ms[59] == 20);
  CHECK(delays_ms[69] == 1000);
}

TEST_CASE_FIXTURE(LimiterFixture, "poll rate limiter: a slow request delays the next by twice its excess over 1 s") {
  wait_for_poll(3s);
  limiter.expect_change();
  CHECK(wait_for_poll(60s) == 4000);
  CHECK(wait_for_poll() == 10'000);
}

}  // namespace slurm_rt
