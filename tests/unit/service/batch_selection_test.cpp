#include "slurm_rt/service/daemon/batch_selection.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "monitor_fixture.h"

namespace slurm_rt::service {
namespace {

using Priority = SweepCandidate::Priority;

TEST_CASE("a node is due at 90% of its interval, and urgent after a reboot") {
  const NodeTestHistory history{.attempted_at = kNow, .tested_at = kNow};
  CHECK(get_sweep_priority(history, {}, 100s, kNow + 89s) == Priority::not_due);
  CHECK(get_sweep_priority(history, {}, 100s, kNow + 91s) == Priority::due);
  CHECK(get_sweep_priority(history, kNow + 1s, 100s, kNow + 2s) == Priority::urgent);
}

TEST_CASE("a node is due if it was never attempted or the clock has stepped back") {
  CHECK(get_sweep_priority({}, {}, 100s, kNow) == Priority::due);
  CHECK(get_sweep_priority({.attempted_at = kNow, .tested_at = kNow}, {}, 100s, kNow - 1h) == Priority::due);
}

TEST_CASE("a node is due 4 minutes after its third unsuccessful attempt") {
  const NodeTestHistory history{.attempted_at = kNow, .unsuccessful_count = 3};
  CHECK(get_sweep_priority(history, {}, 24h, kNow + 239s) == Priority::not_due);
  CHECK(get_sweep_priority(history, {}, 24h, kNow + 241s) == Priority::due);
}

TEST_CASE("a batch is within its limit, has the first candidate, and is empty only if no node is due") {
  CHECK(rc::check([] {
    std::vector<SweepCandidate> candidates(*rc::gen::inRange(0, 40));
    for (NodeId id = 0; id < candidates.size(); ++id) {
      candidates[id] = {.priority = static_cast<Priority>(*rc::gen::inRange(0, 3)),
                        .tested_at = from_unix_seconds(*rc::gen::inRange(0, 9)),
                        .id = id,
                        .type_index = *rc::gen::inRange(0U, 3U),
                        .last_attempt_failed = *rc::gen::arbitrary<bool>()};
    }
    const std::size_t max_size = *rc::gen::inRange(1U, 12U);
    const NodeIds batch = select_batch(candidates, max_size, *rc::gen::inRange<std::size_t>(0, max_size + 1));
    const auto first = std::ranges::min_element(candidates);
    RC_ASSERT(batch.size() <= max_size);
    RC_ASSERT(std::ranges::adjacent_find(batch) == batch.end());
    const bool is_none_due = candidates.empty() || first->priority == Priority::not_due;
    RC_ASSERT(batch.empty() == is_none_due);
    if (!batch.empty()) RC_ASSERT(std::ranges::binary_search(batch, first->id));
  }));
}

TEST_CASE("a node whose last attempt failed is tested with two nodes of its type that passed") {
  const std::vector<SweepCandidate> candidates = {
      {.priority = Priority::due, .tested_at = kNow + 5s, .id = 0, .last_attempt_failed = true},
      {.tested_at = kNow + 1s, .id = 1, .type_index = 1},
      {.tested_at = kNow + 2s, .id = 2},
      {.tested_at = kNow + 3s, .id = 3, .last_attempt_failed = true},
      {.tested_at = kNow + 4s, .id = 4},
      {.tested_at = kNow + 6s, .id = 5}};
  CHECK(select_batch(candidates, 8, 1) == NodeIds{0, 2, 4});
}

TEST_CASE("at most a third of a batch with a peer comparison needs verification") {
  std::vector<SweepCandidate> candidates;
  for (NodeId id = 0; id < 6; ++id)
    candidates.push_back({.priority = Priority::urgent, .id = id, .needs_verification = true});
  for (NodeId id = 6; id < 20; ++id) candidates.push_back({.id = id});
  CHECK(select_batch(candidates, 9, 7) == NodeIds{0, 1, 2, 6, 7, 8, 9, 10, 11});
}

}  // namespace
}  // namespace slurm_rt::service
