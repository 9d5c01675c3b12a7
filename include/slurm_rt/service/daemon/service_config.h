#pragma once

// The service's configuration, and the checks that root makes before it trusts one.

#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/config/service_settings.h"
#include "slurm_rt/plan/targets.h"
#include "slurm_rt/service/daemon/service.h"
#include "slurm_rt/service/protocol/unix_user.h"

namespace slurm_rt::service {

struct ServiceConfig : ServiceSiteConfig {
  Invocation invocation;
  std::string site_text;
  UnixUser account;
  fs::path state_directory;
  std::vector<ClusterTarget> targets;
};

// Changes nothing on disk. Throws UsageError or SystemError.
ServiceConfig load_service_config(const Invocation& invocation);

// Creates the worker's directories, and has a worker validate the suites. Throws UsageError.
void prepare_worker(const ServiceConfig& config);

// A mock has a subdirectory, so that it never changes the real state.
fs::path get_state_directory(const ServiceSettings& settings, const Invocation& invocation);

// Returns a fixed PATH and LANG, and the variables that locate Slurm.
Environment make_clean_environment();

}  // namespace slurm_rt::service
