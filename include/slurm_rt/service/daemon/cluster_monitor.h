#pragma once

// The daemon's loop for one cluster. Each cycle loads a snapshot, recovers from a crash if necessary, retests drained
// nodes, and then sweeps each suite group.

#include "slurm_rt/model/run_results.h"
#include "slurm_rt/service/daemon/retest_scheduler.h"
#include "slurm_rt/service/daemon/sweep_scheduler.h"

namespace slurm_rt::service {

class ClusterMonitor {
 public:
  // Claims the state of `target.address`, if one is stored.
  ClusterMonitor(const ServiceConfig& config, const ClusterTarget& target, ClusterDependencies dependencies);

  // Runs cycles until a stop is requested or, with --once, until no idle node is due.
  ExitStatus run_loop(std::stop_token stop_token);
  // Returns true if it made progress, in which case the next cycle should start without delay.
  bool run_cycle();

  // Thread-safe.
  [[nodiscard]] ClusterStatus get_status() const { return context_.get_status(); }
  [[nodiscard]] SteadyClock::duration get_heartbeat_age() const { return context_.get_heartbeat_age(); }

 private:
  void adopt_state(ClusterServiceState state);
  bool refresh_snapshot();
  bool run_schedulers();
  [[nodiscard]] ExitStatus get_exit_status() const;

  ClusterContext context_;
  RetestScheduler retest_scheduler_;
  std::vector<SweepScheduler> sweep_schedulers_;
};

}  // namespace slurm_rt::service
