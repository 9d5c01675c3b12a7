#include "slurm_rt/service/daemon/state_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/path_security.h"

namespace slurm_rt::service {

FileStateStore::FileStateStore(fs::path directory) : directory_(std::move(directory)) {
  create_trusted_directory(directory_);
  // Mode 0600, because any user who can open the file can lock it and so prevent the service from starting.
  lock_file_ = open_file(directory_ / "lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  if (flock(lock_file_.get(), LOCK_EX | LOCK_NB) != 0)
    throw UsageError("a service already runs in {}; see 'slurm-rt service status'", directory_.string());
}

void FileStateStore::load_states() {
  const std::scoped_lock lock(mutex_);
  unclaimed_states_.clear();
  claimed_names_.clear();
  for (const auto& entry : fs::directory_iterator(directory_)) {
    std::error_code ignored;
    if (matches_glob("cluster-*.tmp", entry.path().filename())) fs::remove(entry, ignored);  // left by a crash
    if (!matches_glob("cluster-*.json", entry.path().filename())) continue;
    require_trusted_path(entry);
    ClusterServiceState state = decode_cluster_state(read_file(entry, 1UZ << 30), entry.path());
    const std::string name = state.cluster_name;
    unclaimed_states_[name] = std::move(state);
  }
}

std::optional<ClusterServiceState> FileStateStore::claim_by_address(const ClusterAddress& address) {
  const std::scoped_lock lock(mutex_);
  const auto has_address = [&](const auto& entry) { return entry.second.address == address; };
  if (std::ranges::count_if(unclaimed_states_, has_address) != 1) return std::nullopt;
  auto entry = unclaimed_states_.extract(std::ranges::find_if(unclaimed_states_, has_address));
  claimed_names_.push_back(entry.key());
  return std::move(entry.mapped());
}

ClusterServiceState FileStateStore::claim_by_name(const std::string& cluster_name, const ClusterAddress& address) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::contains(claimed_names_, cluster_name)) {
    throw UsageError(
        "the site file reaches a cluster named {} in two ways; give all of its partitions the same "
        "'clusters' and 'slurm_conf'",
        cluster_name);
  }
  claimed_names_.push_back(cluster_name);
  auto entry = unclaimed_states_.extract(cluster_name);
  ClusterServiceState state = entry ? std::move(entry.mapped()) : ClusterServiceState{.cluster_name = cluster_name};
  state.address = address;
  return state;
}

void FileStateStore::save_state(const ClusterServiceState& state) {
  std::string name = state.cluster_name;
  std::ranges::replace(name, '/', '_');
  const fs::path file = directory_ / fmt::format("cluster-{}.json", name);
  const auto sync_file = [&](int fd) {
    if (fsync(fd) != 0) throw SystemError("cannot write {}: {}", file.string(), format_errno());
  };
  const auto write_state = [&](int fd) {
    write_all(fd, encode_cluster_state(state), file);
    sync_file(fd);
  };
  write_file_atomically(file, write_state, 0644);
  sync_file(open_file(directory_, O_RDONLY | O_DIRECTORY).get());
}

}  // namespace slurm_rt::service
