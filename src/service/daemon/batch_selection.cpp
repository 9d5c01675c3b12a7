#include "slurm_rt/service/daemon/batch_selection.h"

#include <algorithm>
#include <deque>

#include "slurm_rt/model/baseline.h"
#include "slurm_rt/policy/backoff.h"

namespace slurm_rt::service {
namespace {

using namespace std::chrono_literals;
using Priority = SweepCandidate::Priority;

// A node is due after this fraction of its interval, so that its test can finish within the interval.
constexpr double kDueFraction = 0.9;
// An error is attributed to a node only if others of its type pass, so a node whose last attempt failed is tested with
// this many whose last attempt did not.
constexpr std::size_t kMinControlCount = 2;

// The candidates of one node type during batch selection.
struct NodeTypeQueue {
  std::deque<const SweepCandidate*> remaining;
  std::size_t selected_count = 0;
  std::size_t control_count = 0;     // selected, and not `last_attempt_failed`
  std::size_t unverified_count = 0;  // selected, and `needs_verification`
};

std::map<std::uint32_t, std::size_t> count_verified_by_type(const std::vector<SweepCandidate>& candidates) {
  std::map<std::uint32_t, std::size_t> counts;
  for (const SweepCandidate& candidate : candidates) {
    if (!candidate.needs_verification) ++counts[candidate.type_index];
  }
  return counts;
}

// Of each type's nodes that need verification, keeps one for every two verified nodes: at least 1, at most `max_count`.
void limit_unverified_nodes(std::vector<SweepCandidate>& candidates, std::size_t max_count) {
  auto verified_counts = count_verified_by_type(candidates);
  std::map<std::uint32_t, std::size_t> unverified_counts;
  std::erase_if(candidates, [&](const SweepCandidate& candidate) {
    if (!candidate.needs_verification) return false;
    const std::size_t limit = std::max(1UZ, std::min(max_count, verified_counts[candidate.type_index] / 2));
    return ++unverified_counts[candidate.type_index] > limit;
  });
}

}  // namespace

Priority get_sweep_priority(const NodeTestHistory& history, const OptionalTime& changed_at, Seconds interval,
                            WallTime now) {
  if (changed_at > history.attempted_at) return Priority::urgent;
  if (!history.attempted_at) return Priority::due;
  const Seconds delay = history.unsuccessful_count > 0
                            ? std::min(compute_backoff(1min, history.unsuccessful_count, 1h), interval)
                            : interval * kDueFraction;
  const Seconds age = now - *history.attempted_at;
  const bool has_clock_stepped_back = age < Seconds(-60);
  return age >= delay || has_clock_stepped_back ? Priority::due : Priority::not_due;
}

NodeIds select_batch(std::vector<SweepCandidate> candidates, std::size_t max_size, std::size_t min_size) {
  const bool compares_peers = min_size >= kMinPeerCount;
  std::ranges::sort(candidates);
  if (compares_peers) {
    // With too few verified nodes idle, a comparison among the others can still find an outlier.
    auto verified_counts = count_verified_by_type(candidates);
    for (SweepCandidate& candidate : candidates) {
      if (verified_counts[candidate.type_index] < kMinPeerCount - 1) candidate.needs_verification = false;
    }
  }
  std::erase_if(candidates, [](const SweepCandidate& candidate) {
    return candidate.priority == Priority::not_due && candidate.needs_verification;
  });
  if (compares_peers) limit_unverified_nodes(candidates, max_size / 3);

  std::map<std::uint32_t, NodeTypeQueue> queues;
  for (const SweepCandidate& candidate : candidates) {
    if (candidate.priority != Priority::not_due || !candidate.last_attempt_failed || compares_peers)
      queues[candidate.type_index].remaining.push_back(&candidate);
  }
  std::vector<SweepCandidate> batch;
  for (const SweepCandidate& candidate : candidates) {
    if (candidate.priority == Priority::not_due || batch.size() >= max_size) break;
    NodeTypeQueue& queue = queues[candidate.type_index];
    if (queue.remaining.empty() || queue.remaining.front() != &candidate) continue;  // selected with an earlier node
    // A further node type waits for the next batch if `min_size` of its nodes do not fit.
    if (queue.selected_count == 0 && !batch.empty() &&
        batch.size() + std::min(min_size, queue.remaining.size()) > max_size)
      break;
    const auto needs_more_nodes = [&] {
      return queue.selected_count < std::max(min_size, 3 * queue.unverified_count) ||
             (candidate.last_attempt_failed && queue.control_count < kMinControlCount);
    };
    do {
      const SweepCandidate& selected = batch.emplace_back(*queue.remaining.front());
      queue.remaining.pop_front();
      ++queue.selected_count;
      if (compares_peers && selected.needs_verification) ++queue.unverified_count;
      if (!selected.last_attempt_failed) ++queue.control_count;
    } while (batch.size() < max_size && !queue.remaining.empty() && needs_more_nodes());
  }
  if (compares_peers) limit_unverified_nodes(batch, max_size);

  NodeIds ids;
  for (const SweepCandidate& candidate : batch) ids.push_back(candidate.id);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace slurm_rt::service
