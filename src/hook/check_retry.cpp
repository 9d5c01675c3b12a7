#include "check_retry.h"

#include <thread>

namespace slurm_rt::health {

std::map<std::string, int> retry_failed_checks(CheckRun& run, const HealthConfig& config, const CheckContext& context,
                                               const CheckRunSettings& settings) {
  constexpr Duration kRetryDelay(1000);  // lets a transient fault clear
  CheckHistory history;
  history.add_run(run, config);
  bool has_retried = false;
  while (true) {
    std::vector<CheckResult*> failures;
    std::vector<const Check*> checks;
    for (auto& result : run.results) {
      if (result.status != CheckStatus::fail) continue;
      failures.push_back(&result);
      checks.push_back(config.find_check(result.name));
    }
    const bool is_drain_due = history.get_state_request(run, config).has_value();
    if (is_drain_due || failures.empty() || SteadyClock::now() + kRetryDelay >= settings.deadline) {
      // The periodic phase has the largest budget, so a fault that outlasts it is confirmed even below drain_after.
      const bool is_persistent = !is_drain_due && has_retried && run.phase == HookPhase::periodic;
      std::map<std::string, int> failure_counts;
      for (const CheckResult* result : failures) {
        failure_counts[result->name] =
            is_persistent ? get_required_failure_count(*result, config) : history.counts[result->name].failure_count;
      }
      return failure_counts;
    }
    std::this_thread::sleep_for(kRetryDelay);
    CheckRun retry{.phase = run.phase, .start_time = get_wall_time()};
    retry.results = run_checks(checks, context, settings);
    retry.end_time = get_wall_time();
    history.add_run(retry, config);
    has_retried = true;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      const CheckResult& result = retry.results[i];
      const bool has_exceeded_budget = result.status == CheckStatus::unknown && result.timed_out;
      if (!has_exceeded_budget) *failures[i] = result;
    }
  }
}

}  // namespace slurm_rt::health
