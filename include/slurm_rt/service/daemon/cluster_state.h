#pragma once

// The service's stored state for one cluster, which only root can write, and the policy inputs that derive from it.

#include <unordered_map>

#include "slurm_rt/policy/drain_policy.h"
#include "slurm_rt/service/daemon/alert_set.h"

namespace slurm_rt::service {

// Null means never, and compares as earlier than any time.
using OptionalTime = std::optional<WallTime>;

// The results of one node in one suite group.
struct NodeTestHistory {
  OptionalTime attempted_at;
  OptionalTime tested_at;           // the last attempt that gave a verdict
  OptionalTime failed_at;           // the last failure; null after a pass
  unsigned unsuccessful_count = 0;  // consecutive attempts without a pass
  bool is_exempt = false;           // no test of the group applies to the node

  auto operator<=>(const NodeTestHistory&) const = default;
};

using TestHistoryByNode = std::unordered_map<std::string, NodeTestHistory>;

// The drains and returns of a node that is, or recently was, out of service.
struct NodeDrainHistory {
  bool is_out_of_service = false;  // down or drained in the last snapshot
  bool is_held = false;
  OptionalTime externally_returned_at;  // when someone other than the service returned it
  OptionalTime drained_at;              // by the service
  OptionalTime retested_at;             // the start of the delay before its next retest
  unsigned failed_return_count = 0;
  ReturnTimes return_times;

  bool operator==(const NodeDrainHistory&) const = default;
};

struct ClusterServiceState {
  std::string cluster_name;  // empty until it is known
  ClusterAddress address;
  std::map<std::string, TestHistoryByNode> test_histories;  // by SuiteGroup::get_name()
  std::map<std::string, NodeDrainHistory> drain_histories;  // by node
  AlertMessages alerts;
  std::uint64_t drain_count = 0;
  std::uint64_t return_count = 0;

  // The write-ahead log for crash recovery.
  bool may_have_jobs = false;
  bool may_have_reservation = false;
  ReturnBatch return_batch;  // of the latest return transaction
  std::vector<NodeChange> return_changes;

  [[nodiscard]] bool is_out_of_service(const std::string& node) const;
};

std::string encode_cluster_state(const ClusterServiceState& state);
// Throws UsageError, naming `file`, if `text` is invalid or has another format version.
ClusterServiceState decode_cluster_state(std::string_view text, const std::string& file);

// Records the nodes that have left or entered service, and removes the histories that no rule needs any more. Returns
// true if a drain history changed.
bool update_histories(ClusterServiceState& state, const NodeList& node_list, const ServiceSettings& settings,
                      WallTime now);

// Returns when a drained node is due for its next retest.
WallTime get_retest_time(const NodeDrainHistory& history, const ServiceSettings& settings);

inline FlapPolicy get_flap_policy(const ServiceSettings& settings) {
  return {.max_resumes = settings.max_resumes, .window = settings.flap_window};
}

// Returns the rules for the failures of `suite_group`, which `state` must already include.
DrainPolicy make_drain_policy(const ClusterServiceState& state, const std::string& suite_group,
                              const ServiceSettings& settings, WallTime now);

}  // namespace slurm_rt::service
