#include "slurm_rt/policy/drain_policy.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

constexpr WallTime kNow{Seconds(1e9)};
constexpr FlapPolicy kTwicePerHour{.max_resumes = 2, .window = 1h};

TEST_CASE("the default drain limit is 10% of the tested nodes and at least 2") {
  CHECK(DrainLimit{.tested_count = 1}.get_max_count() == 2);
  CHECK(DrainLimit{.tested_count = 29}.get_max_count() == 2);
  CHECK(DrainLimit{.tested_count = 30}.get_max_count() == 3);
}

TEST_CASE("max_drain replaces the default limit") {
  CHECK(DrainLimit{CountOrPercent::parse("0"), 100}.get_max_count() == 0);
  CHECK(DrainLimit{CountOrPercent::parse("50%"), 8}.get_max_count() == 4);
}

TEST_CASE("no node is drained when the limit is exceeded") {
  const std::vector<ConfirmedFailure> failures = {{{"n1"}}, {{"n2"}}};
  CHECK(plan_drains(failures, {.limit = DrainLimit{.tested_count = 8, .failed_count = 2}}, kNow).size() == 2);
  CHECK(plan_drains(failures, {.limit = DrainLimit{.tested_count = 8, .failed_count = 3}}, kNow).empty());
}

TEST_CASE("only the drain of a flapping node is held") {
  const std::vector<ConfirmedFailure> failures = {{{"n1"}, {kNow - 59min, kNow - 1min}}, {{"n2"}, {kNow - 1h, kNow}}};
  const auto drains = plan_drains(failures, {.flap = kTwicePerHour}, kNow);
  CHECK(drains.at(0).request.reason.is_held);
  CHECK_FALSE(drains.at(1).request.reason.is_held);
  CHECK_FALSE(plan_drains(failures, {}, kNow).at(0).request.reason.is_held);
}

TEST_CASE("a drain that was requested as held stays held") {
  const std::vector<ConfirmedFailure> failures = {{{"n1", {{.is_held = true}}}}};
  CHECK(plan_drains(failures, {.flap = kTwicePerHour}, kNow).at(0).request.reason.is_held);
}

TEST_CASE("recording a return removes the returns outside the window") {
  ReturnTimes times = {kNow - 2h, kNow - 30min};
  record_return(times, kTwicePerHour, kNow);
  CHECK((times == ReturnTimes{kNow - 30min, kNow}));
}

}  // namespace
}  // namespace slurm_rt
