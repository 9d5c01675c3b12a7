#pragma once

// The work that follows the drop of privileges. All of these throw Error.

#include "slurm_rt/config/service_settings.h"
#include "slurm_rt/service/protocol/messages.h"
#include "slurm_rt/service/worker/entry_point.h"

namespace slurm_rt::service {

// The service finds its jobs by this name.
inline constexpr std::string_view kJobName = "slurm-rt-service";

// Executes the requests that plan or start a run.
class WorkerRequestHandler {
 public:
  WorkerRequestHandler(const WorkerRequest& request, const ServiceSiteConfig& config,
                       const RunStorageCallbacks& storage)
      : request_(request), site_(config.site), settings_(config.settings), storage_(storage) {}

  [[nodiscard]] WorkerResponse query_batch_size() const;
  [[nodiscard]] WorkerResponse run_sweep() const;
  [[nodiscard]] WorkerResponse plan_return() const;
  [[nodiscard]] WorkerResponse run_retest() const;

 private:
  [[nodiscard]] RunInfo make_run_info(const Strings& suite_paths, const std::string& state_filter) const;
  [[nodiscard]] RunState execute_run(RunInfo info) const;

  const WorkerRequest& request_;
  const Site& site_;
  const ServiceSettings& settings_;
  const RunStorageCallbacks& storage_;
};

// Rejects suites that any user except root and this one could change.
void require_trusted_suites(const Strings& paths);

// Rejects a configuration that is unsafe, or with which no run could start.
void check_config(const WorkerRequest& request, const ServiceSiteConfig& config);

fs::path get_runs_directory(const ServiceSettings& settings);

// Removes this user's runs that are older than `keep_runs`.
void prune_runs(const ServiceSettings& settings);

// Resets the daemon's timeout for this process.
void send_heartbeat();

}  // namespace slurm_rt::service
