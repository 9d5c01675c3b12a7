#include "slurm_rt/service/daemon/cluster_state.h"

#include <algorithm>
#include <set>

#include "slurm_rt/policy/backoff.h"

namespace slurm_rt::service {
namespace {

bool is_within_window(const OptionalTime& time, Seconds window, WallTime now) {
  return time && now - *time < window;
}

void update_drain_history(NodeDrainHistory& history, const Node& node, WallTime now) {
  if (!node.state.is_out_of_service()) {
    if (history.is_out_of_service) history.externally_returned_at = now;
    if (history.is_held) history.return_times.clear();  // an administrator has released the hold
    history.retested_at.reset();
    history.failed_return_count = 0;
  }
  const auto drain = get_own_drain(node);
  history.is_held = drain && drain->is_held;
  history.is_out_of_service = node.state.is_out_of_service();
}

bool is_history_needed(const ClusterServiceState& state, const std::string& node, const NodeDrainHistory& history,
                       const ServiceSettings& settings, WallTime now) {
  const auto is_test_pending = [&](const auto& group) {
    const auto entry = group.second.find(node);
    return entry == group.second.end() || entry->second.tested_at < history.externally_returned_at;
  };
  return history.is_out_of_service || is_within_window(history.drained_at, settings.drain_window, now) ||
         (!history.return_times.empty() && is_within_window(history.return_times.back(), settings.flap_window, now)) ||
         std::ranges::any_of(state.test_histories, is_test_pending);
}

// Every drain within `drain_window` counts as a failure. A failure that drained no node counts only for its own suite
// group, so that one broken group does not prevent the drains of the others.
DrainLimit compute_drain_limit(const ClusterServiceState& state, const std::string& suite_group,
                               const ServiceSettings& settings, WallTime now) {
  const Seconds window = settings.drain_window;
  std::set<std::string_view> tested_nodes;
  std::set<std::string_view> failed_nodes;
  for (const auto& [node, history] : state.drain_histories) {
    if (is_within_window(history.drained_at, window, now)) failed_nodes.insert(node);
  }
  for (const auto& [group, histories] : state.test_histories) {
    for (const auto& [node, history] : histories) {
      if (!history.is_exempt && is_within_window(history.tested_at, window, now)) tested_nodes.insert(node);
      if (is_within_window(history.failed_at, window, now) && group == suite_group && !state.is_out_of_service(node))
        failed_nodes.insert(node);
    }
  }
  return {.max_drain = settings.max_drain, .tested_count = tested_nodes.size(), .failed_count = failed_nodes.size()};
}

// The nodes of one run have the same `tested_at`. Returns the newest run first.
std::vector<RunVerdictCounts> count_run_verdicts(const ClusterServiceState& state, const std::string& suite_group) {
  std::map<WallTime, RunVerdictCounts, std::greater<>> counts_by_time;
  for (const auto& [node, history] : state.test_histories.at(suite_group)) {
    if (history.is_exempt || !history.tested_at) continue;
    RunVerdictCounts& counts = counts_by_time[*history.tested_at];
    ++counts.tested_count;
    if (!history.failed_at) continue;
    ++counts.failed_count;
    if (!state.is_out_of_service(node)) ++counts.failed_in_service_count;
  }
  std::vector<RunVerdictCounts> runs;
  for (const auto& [time, counts] : counts_by_time) runs.push_back(counts);
  return runs;
}

}  // namespace

bool ClusterServiceState::is_out_of_service(const std::string& node) const {
  const auto entry = drain_histories.find(node);
  return entry != drain_histories.end() && entry->second.is_out_of_service;
}

bool update_histories(ClusterServiceState& state, const NodeList& node_list, const ServiceSettings& settings,
                      WallTime now) {
  const auto previous_histories = state.drain_histories;
  for (const Node& node : node_list.nodes) {
    if (node.state.is_out_of_service() || state.drain_histories.contains(node.name))
      update_drain_history(state.drain_histories[node.name], node, now);
  }
  const auto is_removed = [&](const auto& entry) { return node_list.find_node(entry.first) == nullptr; };
  std::erase_if(state.drain_histories, [&](const auto& entry) {
    return is_removed(entry) || !is_history_needed(state, entry.first, entry.second, settings, now);
  });
  for (auto& [group, histories] : state.test_histories) {
    if (histories.size() > node_list.nodes.size()) std::erase_if(histories, is_removed);
  }
  return state.drain_histories != previous_histories;
}

WallTime get_retest_time(const NodeDrainHistory& history, const ServiceSettings& settings) {
  return history.retested_at.value_or(WallTime()) +
         compute_backoff(settings.retest_after, history.failed_return_count + 1, settings.get_min_interval());
}

DrainPolicy make_drain_policy(const ClusterServiceState& state, const std::string& suite_group,
                              const ServiceSettings& settings, WallTime now) {
  DrainPolicy policy{.limit = compute_drain_limit(state, suite_group, settings, now),
                     .flap = get_flap_policy(settings)};
  if (!settings.max_drain && !policy.limit->is_exceeded())
    policy.broken_test = detect_broken_test(count_run_verdicts(state, suite_group));
  return policy;
}

}  // namespace slurm_rt::service
