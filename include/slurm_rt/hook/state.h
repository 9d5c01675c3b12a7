#pragma once

// The state that the hook keeps between runs. Losing it is safe: the drain reason in Slurm records who owns a drain.

#include "slurm_rt/base/files.h"
#include "slurm_rt/health/run_checks.h"
#include "slurm_rt/hook/check_history.h"

namespace slurm_rt::health {

struct HookState {
  CheckHistory history;
  std::map<std::string, std::string> saved_states;  // CheckResult::saved_state, by check name
  // When the controller last confirmed `history`. Null if it never has, or if the outcome of a request is unknown.
  std::optional<WallTime> sync_time;
  NodeAttributes attributes;
  bool has_partitions = false;              // `attributes.partitions` was queried
  std::optional<WallTime> attributes_time;  // when the controller reported `attributes`

  bool operator==(const HookState&) const = default;
};

// Returns the text of state.toml, which stores times to the microsecond, and a null time as 0.
std::string format_hook_state(const HookState& state);

// Returns an empty state if `text` is invalid or has another format version.
HookState parse_hook_state(const std::string& text);

// The directory of one node under state_dir. It is unusable if it cannot be created or if other users could write to
// it. An unusable store reads as empty, and saves nothing.
class HookStateStore {
 public:
  enum class IfMissing { create, ignore };

  HookStateStore(const HealthConfig& config, const std::string& node, IfMissing if_missing);

  [[nodiscard]] bool is_usable() const { return !error_; }
  [[nodiscard]] const std::optional<std::string>& get_error() const { return error_; }

  [[nodiscard]] HookState load() const;
  void save(const HookState& state) const;  // throws SystemError
  [[nodiscard]] bool can_save() const;      // writes a test file
  // Excludes other hooks while the result is open. It is not open if the lock could not be taken by `deadline`.
  [[nodiscard]] FileDescriptor acquire_lock(SteadyTime deadline) const;

  // The result's callbacks refer to this store.
  [[nodiscard]] CheckRunSettings make_run_settings(const HookState& state, SteadyTime deadline) const;

 private:
  [[nodiscard]] std::string read_or_empty(const std::string& file_name) const;

  fs::path directory_;
  std::optional<std::string> error_;  // why the store is unusable
};

}  // namespace slurm_rt::health
