#pragma once

// One execution of the hook: runs the checks, updates the stored state, and drains or undrains the node.

#include "config_fallback.h"
#include "slurm_rt/hook/node_request.h"
#include "slurm_rt/hook/selection.h"

namespace slurm_rt::health {

class HookRun {
 public:
  // `on_drain_decided` is called before any step of the drain that could fail or block.
  HookRun(const LoadedConfig& loaded_config, CheckContext context, SteadyTime start_time, Log& log,
          std::function<void()> on_drain_decided);

  void execute();

 private:
  [[nodiscard]] bool is_sync_due() const;
  void sync_with_controller();
  [[nodiscard]] CheckRunSettings make_run_settings();
  CheckRun run_selected_checks();
  void remove_inapplicable_results(CheckRun& run);
  void update_history(CheckHistory& history, const CheckRun& run) const;
  void apply_results(const CheckRun& run);
  // Returns false if the request failed.
  bool change_node_state(const NodeStateRequest& request, bool has_lock);
  // A null `state_request` only queries the node. Logs an error and returns null if the request failed.
  std::optional<NodeResponse> send_request(const std::optional<NodeStateRequest>& state_request, Duration timeout);
  void save_state();
  void write_metrics(const CheckRun& run);
  [[nodiscard]] Duration get_remaining_time() const;

  const HealthConfig& config_;
  bool is_fallback_config_;
  CheckContext context_;
  Duration budget_;
  SteadyTime deadline_;
  Log& log_;
  std::function<void()> on_drain_decided_;
  HookStateStore store_;
  HookState state_;
  bool has_attempted_sync_ = false;
  // Both are by check name, and replace the store within this run if it cannot be written.
  std::map<std::string, std::string> survivor_records_;
  std::map<std::string, int> retry_failure_counts_;
};

}  // namespace slurm_rt::health
