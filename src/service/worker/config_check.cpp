// The configuration checks that must run as the service's user.

#include <unistd.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/path_security.h"
#include "slurm_rt/suite/suite.h"
#include "worker.h"

namespace slurm_rt::service {
namespace {

// slurm.conf names plugins that root loads. SlurmUser may own it, so require_trusted_path() would be too strict.
void require_unwritable_slurm_conf(const std::string& file, const std::string& user) {
  if (!file.empty() && access(file.c_str(), W_OK) == 0)
    throw UsageError("{} can write {}, which root relies on; name an account with no privileges", user, file);
}

}  // namespace

void require_trusted_suites(const Strings& paths) {
  for (const auto& path : paths) {
    require_trusted_path(path);
    std::error_code error;
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else {
        require_trusted_path(entry->path());
      }
    }
    if (error && error != std::errc::not_a_directory) throw UsageError("cannot list {}: {}", path, error.message());
  }
}

void check_config(const WorkerRequest& request, const ServiceSiteConfig& config) {
  const ServiceSettings& settings = config.settings;
  require_trusted_suites(settings.get_suite_paths());
  for (const auto& group : settings.suites) load_suites({group.paths}, config.site);
  if (settings.suites.size() > 1) load_suites({settings.get_suite_paths()}, config.site);  // as a retest does
  if (request.mock_file.empty()) {
    const char* slurm_conf = getenv("SLURM_CONF");
    require_unwritable_slurm_conf(slurm_conf != nullptr ? slurm_conf : "/etc/slurm/slurm.conf", request.user);
    for (const auto& partition : config.site.partitions)
      require_unwritable_slurm_conf(partition.slurm_conf, request.user);
  }
  const fs::path runs_directory = get_runs_directory(settings);
  std::error_code ignored;
  fs::create_directories(runs_directory, ignored);
  if (access(runs_directory.c_str(), W_OK | X_OK) != 0) {
    throw UsageError("{} cannot write {}: {}; set run_dir to a directory of that user that the compute nodes share",
                     request.user, runs_directory.string(), format_errno());
  }
}

}  // namespace slurm_rt::service
