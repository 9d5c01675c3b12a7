#include "slurm_rt/hook/check_history.h"

#include <algorithm>

namespace slurm_rt::health {
namespace {

void increment_saturating(int& count) {
  constexpr int kMaxCount = 1000;
  count = std::min(count + 1, kMaxCount);
}

FlapPolicy make_flap_policy(const HealthConfig& config) {
  return {.max_resumes = static_cast<std::size_t>(config.max_resumes), .window = config.flap_window};
}

// A check whose process is still blocked reports a timeout immediately. That is a new failure only if the check's
// timeout has elapsed since the last counted one.
bool is_same_timeout(const CheckResult& result, const ConsecutiveCounts& counts, WallTime now,
                     const HealthConfig& config) {
  if (!result.timed_out || counts.failure_count == 0 || !counts.last_failure_time) return false;
  return std::chrono::abs(now - *counts.last_failure_time) < config.find_check(result.name)->timeout;
}

}  // namespace

int get_required_failure_count(const CheckResult& result, const HealthConfig& config) {
  // A single timeout can be a transient stall of a service that all nodes share.
  return std::max(config.find_check(result.name)->drain_rule.drain_after, result.timed_out ? 2 : 1);
}

void CheckHistory::add_run(const CheckRun& run, const HealthConfig& config) {
  for (const auto& result : run.results) {
    if (result.status == CheckStatus::unknown || (result.is_partial && result.status != CheckStatus::fail)) continue;
    ConsecutiveCounts& check_counts = counts[result.name];
    // Concurrent hooks observe the same condition, so a run that spans a counted failure is ignored.
    const auto& failure_time = check_counts.last_failure_time;
    if (failure_time && run.start_time < *failure_time && *failure_time <= run.end_time) continue;
    if (result.status == CheckStatus::fail) {
      if (is_same_timeout(result, check_counts, run.end_time, config)) continue;
      increment_saturating(check_counts.failure_count);
      check_counts.pass_count = 0;
      check_counts.last_failure_time = run.end_time;
    } else if (result.name != drained_by) {
      counts.erase(result.name);
    } else {
      check_counts.failure_count = 0;
      if (result.status == CheckStatus::warn) check_counts.pass_count = 0;
      // Only periodic passes count: many epilogs can run within seconds, which does not show that a fault has cleared.
      if (result.status == CheckStatus::pass && run.phase == HookPhase::periodic && !is_held)
        increment_saturating(check_counts.pass_count);
    }
  }
}

void CheckHistory::update_from_node(const Node& node) {
  auto drain = get_own_drain(node);
  if (drain && drain->owner.kind != DrainOwner::Kind::check) drain.reset();
  if (is_held && !drain) return_times.clear();  // an administrator has cleared the hold
  drained_by = drain ? drain->owner.name : "";
  is_held = drain && drain->is_held;
  std::erase_if(counts,
                [&](const auto& entry) { return entry.second.failure_count == 0 && entry.first != drained_by; });
}

void CheckHistory::add_return(WallTime now, const HealthConfig& config) {
  record_return(return_times, make_flap_policy(config), now);
}

std::optional<NodeStateRequest> CheckHistory::get_state_request(const CheckRun& run, const HealthConfig& config) const {
  const CheckResult* drain_cause = nullptr;
  bool has_owner_recovered = false;
  bool is_any_failing = false;
  // A check with `hold` has priority, since the drain of another check could be cleared automatically.
  const auto get_priority = [&](const CheckResult& result) {
    return std::pair(config.find_check(result.name)->drain_rule.hold, result.name == drained_by);
  };
  for (const auto& result : run.results) {
    is_any_failing |= result.status == CheckStatus::fail;
    const auto entry = counts.find(result.name);
    if (entry == counts.end()) continue;
    const ConsecutiveCounts& check_counts = entry->second;
    is_any_failing |= result.status == CheckStatus::unknown && check_counts.failure_count > 0;
    const bool is_confirmed =
        result.status == CheckStatus::fail && check_counts.failure_count >= get_required_failure_count(result, config);
    if (is_confirmed && (drain_cause == nullptr || get_priority(result) > get_priority(*drain_cause)))
      drain_cause = &result;
    has_owner_recovered |= result.name == drained_by && result.status == CheckStatus::pass &&
                           run.phase == HookPhase::periodic && !is_held &&
                           check_counts.pass_count >= config.find_check(result.name)->drain_rule.resume_after;
  }
  const DrainOwner owner{DrainOwner::Kind::check, drained_by};
  if (drain_cause != nullptr) {
    DrainRequest request{.reason = {.owner = {DrainOwner::Kind::check, drain_cause->name},
                                    .is_held = config.find_check(drain_cause->name)->drain_rule.hold,
                                    .message = drain_cause->message}};
    if (has_owner_recovered) request.replaced_owner = owner;
    const ConfirmedFailure failure{.drain = {.request = request}, .return_times = return_times};
    const auto drains = plan_drains({&failure, 1}, {.flap = make_flap_policy(config)}, run.end_time);
    if (!drains.empty()) return drains[0].request;
    return std::nullopt;
  }
  if (has_owner_recovered && !is_any_failing) return UndrainRequest{owner};
  return std::nullopt;
}

}  // namespace slurm_rt::health
