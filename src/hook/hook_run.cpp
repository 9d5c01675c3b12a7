#include "hook_run.h"

#include <algorithm>

#include "check_retry.h"
#include "metrics.h"
#include "slurm_rt/base/path_security.h"

namespace slurm_rt::health {
namespace {

constexpr std::chrono::hours kSyncInterval(1);
constexpr Duration kMaxRequestTimeout(8000);
constexpr Duration kExitMargin(100);  // the part of the budget that is reserved for exiting
constexpr Duration kHealthyLockTimeout(100);

bool has_failure(const CheckRun& run) {
  return std::ranges::contains(run.results, CheckStatus::fail, &CheckResult::status);
}

// A check such as kernel_log reports each fault once, and its saved state is a cursor. While `is_drain_pending`, the
// cursor of a failed check advances only if the controller has confirmed that check's own drain. Otherwise the next run
// reports the same fault again.
void update_saved_states(HookState& state, const CheckRun& run, bool is_drain_pending) {
  for (const auto& result : run.results) {
    if (result.timed_out || result.status == CheckStatus::unknown) continue;
    if (result.status == CheckStatus::fail) {
      const bool has_confirmed_drain = result.name == state.history.drained_by && state.sync_time;
      if (is_drain_pending && !has_confirmed_drain) continue;
    } else if (const auto entry = state.history.counts.find(result.name);
               entry != state.history.counts.end() && entry->second.last_failure_time > run.start_time) {
      continue;  // a later run has advanced the cursor
    }
    if (result.saved_state.empty()) {
      state.saved_states.erase(result.name);
    } else {
      state.saved_states[result.name] = result.saved_state;
    }
  }
}

const char* describe_operation(const std::optional<NodeStateRequest>& state_request) {
  if (!state_request) return "look up";
  return std::holds_alternative<DrainRequest>(*state_request) ? "DRAIN" : "undrain";
}

}  // namespace

HookRun::HookRun(const LoadedConfig& loaded_config, CheckContext context, SteadyTime start_time, Log& log,
                 std::function<void()> on_drain_decided)
    : config_(loaded_config.config),
      is_fallback_config_(loaded_config.is_fallback),
      context_(std::move(context)),
      budget_(config_.get_budget(context_.phase)),
      deadline_(start_time + budget_ - kExitMargin),
      log_(log),
      on_drain_decided_(std::move(on_drain_decided)),
      store_(config_, context_.node, HookStateStore::IfMissing::create),
      state_(store_.load()) {}

void HookRun::execute() {
  if (const auto& error = store_.get_error())
    log_.add_message(LOG_ERR, "state_dir is not used, so a failing check is repeated within the run: " + *error);
  if (is_sync_due()) sync_with_controller();
  CheckRun run = run_selected_checks();
  remove_inapplicable_results(run);
  if (has_failure(run) && !store_.can_save())
    retry_failure_counts_ = retry_failed_checks(run, config_, context_, make_run_settings());
  for (const auto& result : run.results) {
    if (result.status == CheckStatus::pass) continue;
    log_.add_message(result.status == CheckStatus::fail ? LOG_ERR : LOG_WARNING,
                     fmt::format("{} {}: {} {}: {}", context_.node, to_string(context_.phase), result.name,
                                 to_string(result.status), result.message));
  }
  apply_results(run);
  if (context_.phase == HookPhase::periodic && !config_.metrics_file.empty()) write_metrics(run);
}

Duration HookRun::get_remaining_time() const {
  return std::max(Duration(1), std::chrono::floor<Duration>(deadline_ - SteadyClock::now()));
}

bool HookRun::is_sync_due() const {
  if (context_.phase != HookPhase::periodic) return false;
  return !state_.sync_time || std::chrono::abs(get_wall_time() - *state_.sync_time) >= kSyncInterval;
}

// Finds a drain whose record was lost in a reboot or that an administrator cleared, and refreshes the node's
// attributes.
void HookRun::sync_with_controller() {
  has_attempted_sync_ = true;
  const Duration timeout = std::min(budget_ / 8 + Duration(500), get_remaining_time() / 2);
  const FileDescriptor lock = store_.acquire_lock(SteadyClock::now() + timeout);
  if (lock) {
    const bool was_due = is_sync_due();
    state_ = store_.load();
    if (was_due && !is_sync_due()) return;  // a concurrent hook has synchronized the state
  }
  const auto response = send_request(std::nullopt, timeout);
  if (!response) return;
  state_.attributes = response->attributes;
  state_.has_partitions = config_.selects_by_partition();
  state_.attributes_time = state_.sync_time;
  if (lock) save_state();
}

CheckRunSettings HookRun::make_run_settings() {
  const Duration drain_budget = budget_ - config_.get_check_budget(context_.phase);
  CheckRunSettings settings = store_.make_run_settings(state_, deadline_ - drain_budget);
  settings.read_unkillable_record = [this, read_stored = settings.read_unkillable_record](const std::string& check) {
    return survivor_records_.contains(check) ? survivor_records_.at(check) : read_stored(check);
  };
  settings.write_unkillable_record = [this, write_stored = settings.write_unkillable_record](
                                         const std::string& check, const std::string& record) {
    survivor_records_[check] = record;
    write_stored(check, record);
  };
  return settings;
}

CheckRun HookRun::run_selected_checks() {
  CheckRun run{.phase = context_.phase, .start_time = get_wall_time()};
  const CheckSelection selection = select_checks(config_, context_, state_, context_.phase);
  run.results = run_checks(selection.checks, context_, make_run_settings());
  run.results.append_range(selection.unknown_results);
  run.end_time = get_wall_time();

  const std::string& owner = state_.history.drained_by;
  if (run.phase == HookPhase::periodic && !owner.empty() &&
      !std::ranges::contains(run.results, owner, &CheckResult::name)) {
    log_.add_message(LOG_WARNING,
                     fmt::format("{} was drained by the check '{}', which it no longer has; undrain it manually",
                                 context_.node, owner));
  }
  return run;
}

// The stored attributes can be stale, and a check must not drain a node that it does not apply to. So the attributes
// are refreshed if a check that selects by them has failed.
void HookRun::remove_inapplicable_results(CheckRun& run) {
  const auto needs_fresh_attributes = [&](const CheckResult& result) {
    return result.status == CheckStatus::fail && config_.find_check(result.name)->selector.needs_attributes();
  };
  if (has_attempted_sync_ || std::ranges::none_of(run.results, needs_fresh_attributes)) return;
  sync_with_controller();
  if (!state_.attributes_time || *state_.attributes_time < run.start_time) return;
  std::erase_if(run.results, [&](const CheckResult& result) {
    return !config_.find_check(result.name)->selector.matches_attributes(state_.attributes);
  });
}

void HookRun::update_history(CheckHistory& history, const CheckRun& run) const {
  history.add_run(run, config_);
  for (const auto& [check, failure_count] : retry_failure_counts_) history.counts[check].failure_count = failure_count;
}

void HookRun::apply_results(const CheckRun& run) {
  // On a healthy node, the run changes nothing, and the hook takes no lock and writes no file.
  HookState predicted_state = state_;
  update_history(predicted_state.history, run);
  update_saved_states(predicted_state, run, false);
  if (predicted_state == state_ && !predicted_state.history.get_state_request(run, config_)) return;

  // The lock's holder may be waiting for the controller, which must not delay a job on a healthy node.
  const bool may_wait = has_failure(run) || run.phase == HookPhase::periodic;
  const FileDescriptor lock =
      store_.acquire_lock(SteadyClock::now() + (may_wait ? get_remaining_time() / 2 : kHealthyLockTimeout));
  if (lock) state_ = store_.load();
  CheckRun extended_run = run;  // includes the wait, so it overlaps a failure that the lock's holder counted
  extended_run.end_time = get_wall_time();
  update_history(state_.history, extended_run);

  bool is_drain_pending = false;
  if (const auto request = state_.history.get_state_request(extended_run, config_)) {
    const auto* drain = std::get_if<DrainRequest>(&*request);
    if (config_.report_only) {
      log_.add_message(LOG_NOTICE,
                       fmt::format("report_only: would {} {} for {}", drain != nullptr ? "drain" : "undrain",
                                   context_.node, get_owner(*request).format_prefix()));
    } else if (drain != nullptr || lock || !store_.is_usable()) {
      const bool has_succeeded = change_node_state(*request, static_cast<bool>(lock));
      // If the drain has another owner, that owner can clear it without knowing of a fault that requires a hold.
      const bool requires_hold = drain != nullptr && drain->reason.is_held;
      is_drain_pending = !has_succeeded || requires_hold || !state_.history.drained_by.empty();
    }
  }
  update_saved_states(state_, run, is_drain_pending);
  if (lock) save_state();
}

bool HookRun::change_node_state(const NodeStateRequest& request, bool has_lock) {
  const bool is_drain = std::holds_alternative<DrainRequest>(request);
  if (is_drain) on_drain_decided_();
  // Write-ahead: if this process is killed during the request, the next periodic run queries the outcome.
  state_.sync_time.reset();
  if (has_lock) save_state();
  const auto response = send_request(request, get_remaining_time());
  if (!response) return false;
  log_.add_message(response->is_state_changed ? LOG_NOTICE : LOG_INFO, response->log_message);
  if (response->is_state_changed && !is_drain) state_.history.add_return(get_wall_time(), config_);
  return true;
}

std::optional<NodeResponse> HookRun::send_request(const std::optional<NodeStateRequest>& state_request,
                                                  Duration timeout) {
  try {
    Environment environment = context_.environment;
    std::erase_if(environment, [](const auto& entry) { return entry.first != "PATH" && entry.first != "SLURM_CONF"; });
    const NodeRequest request{
        .node = context_.node,
        .state_request = state_request,
        .needs_partitions = !state_request && config_.selects_by_partition(),
        .timeout = std::min(timeout, kMaxRequestTimeout),
        .audit_log_path = store_.is_usable() ? (fs::path(config_.state_dir) / "audit.jsonl").string() : ""};
    NodeResponse response = send_node_request(get_slurm_rt_path(config_), environment, request);
    state_.history.update_from_node(response.node);
    state_.sync_time = get_wall_time();
    return response;
  } catch (const std::exception& error) {
    log_.add_message(
        state_request ? LOG_CRIT : LOG_ERR,
        fmt::format("could not {} {}: {}", describe_operation(state_request), context_.node, error.what()));
    return std::nullopt;
  }
}

void HookRun::save_state() {
  try {
    store_.save(state_);
  } catch (const SystemError& error) {
    log_.add_message(LOG_ERR, error.what());
  }
}

void HookRun::write_metrics(const CheckRun& run) {
  try {
    write_file_in_untrusted_directory(config_.metrics_file,
                                      format_metrics(context_.node, run, state_.history, is_fallback_config_), 0644);
  } catch (const Error& error) {
    log_.add_message(LOG_ERR, fmt::format("metrics_file: {}", error.what()));
  }
}

}  // namespace slurm_rt::health
