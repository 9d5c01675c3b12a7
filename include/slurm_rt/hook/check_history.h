#pragma once

// Counts the consecutive results of each health check, and decides when they justify a drain or an undrain.

#include <map>

#include "slurm_rt/health/health_config.h"
#include "slurm_rt/policy/drain_policy.h"

namespace slurm_rt::health {

struct ConsecutiveCounts {
  int failure_count = 0;
  int pass_count = 0;
  std::optional<WallTime> last_failure_time;  // the end of the last run that was counted as a failure

  bool operator==(const ConsecutiveCounts&) const = default;
};

// One run of the selected checks.
struct CheckRun {
  HookPhase phase = HookPhase::periodic;
  WallTime start_time;
  WallTime end_time;
  std::vector<CheckResult> results;
};

// Returns the number of consecutive failures that drains the node, if `result` is the latest of them.
int get_required_failure_count(const CheckResult& result, const HealthConfig& config);

// A passing run leaves the history of a healthy node unchanged, so the hook does not have to write it.
struct CheckHistory {
  std::map<std::string, ConsecutiveCounts> counts;  // by check name: the failing checks, and `drained_by`
  std::string drained_by;                           // the check that owns the node's drain, or empty
  bool is_held = false;                             // only an administrator may clear that drain
  ReturnTimes return_times;

  void add_run(const CheckRun& run, const HealthConfig& config);
  // Takes `drained_by` and `is_held` from `node`. The controller's state overrides the stored one.
  void update_from_node(const Node& node);
  // Records that the hook undrained the node, for flap detection.
  void add_return(WallTime now, const HealthConfig& config);

  // Returns the drain or undrain that is due. `run` must have been passed to add_run().
  [[nodiscard]] std::optional<NodeStateRequest> get_state_request(const CheckRun& run,
                                                                  const HealthConfig& config) const;

  bool operator==(const CheckHistory&) const = default;
};

}  // namespace slurm_rt::health
