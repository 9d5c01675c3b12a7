#pragma once

// The storage of the clusters' states. A monitor claims a state, so that no other monitor can use it.

#include <mutex>

#include "slurm_rt/service/daemon/cluster_state.h"

namespace slurm_rt::service {

class ServiceStateStore {
 public:
  virtual ~ServiceStateStore() = default;

  // Returns the state that was last used with `address`, if there is exactly one. That avoids a request for the name.
  virtual std::optional<ClusterServiceState> claim_by_address(const ClusterAddress& address) = 0;
  // Returns a new state if none is stored. Throws UsageError if `cluster_name` is already claimed.
  virtual ClusterServiceState claim_by_name(const std::string& cluster_name, const ClusterAddress& address) = 0;
  // Returns after `state` is on disk. Throws SystemError.
  virtual void save_state(const ClusterServiceState& state) = 0;
};

// Keeps one file for each cluster in the state directory, whose lock excludes a second service. Thread-safe.
class FileStateStore final : public ServiceStateStore {
 public:
  // Throws UsageError if other users can write `directory`, or another service has locked it.
  explicit FileStateStore(fs::path directory);

  // Reads all files and releases all claims. Throws UsageError for an invalid file.
  void load_states();

  std::optional<ClusterServiceState> claim_by_address(const ClusterAddress& address) override;
  ClusterServiceState claim_by_name(const std::string& cluster_name, const ClusterAddress& address) override;
  void save_state(const ClusterServiceState& state) override;

 private:
  fs::path directory_;
  FileDescriptor lock_file_;
  std::mutex mutex_;
  std::map<std::string, ClusterServiceState> unclaimed_states_;
  Strings claimed_names_;
};

}  // namespace slurm_rt::service
