// The directory that holds the service's runs, and the removal of old ones.

#include <sys/stat.h>
#include <unistd.h>

#include "worker.h"

namespace slurm_rt::service {

fs::path get_runs_directory(const ServiceSettings& settings) {
  return settings.run_dir.empty() ? RunDirectory::get_user_runs_directory() : fs::path(settings.run_dir);
}

void prune_runs(const ServiceSettings& settings) {
  const WallTime cutoff_time = get_wall_time() - settings.keep_runs;
  std::error_code error;
  for (fs::directory_iterator entry(get_runs_directory(settings), error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    struct stat status{};
    if (!RunDirectory(path).has_run_id() || lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || from_unix_seconds(status.st_mtime) >= cutoff_time ||
        is_run_locked(RunDirectory(path)))
      continue;
    std::error_code ignored;  // another cluster's worker may be removing it too
    fs::remove_all(path, ignored);
    send_heartbeat();
  }
}

}  // namespace slurm_rt::service
