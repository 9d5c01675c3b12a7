#pragma once

// The content of status.json, which `service status` and the metrics show.

#include "slurm_rt/service/daemon/cluster_state.h"

namespace slurm_rt::service {

struct DrainedNodeStatus {
  std::string node;
  std::string reason;
  bool is_held = false;
  OptionalTime retest_at;  // null if no retest is scheduled
};

// Covers the nodes that are in service.
struct SuiteGroupStatus {
  std::string name;
  Seconds interval{};
  OptionalTime oldest_tested_at;  // null if a node has never been tested
  std::size_t fresh_count = 0;
  std::size_t stale_count = 0;
  std::size_t exempt_count = 0;
  std::size_t failing_count = 0;
  std::string failing_hostlist;
};

struct ClusterStatus {
  std::string name;
  std::string activity;
  OptionalTime snapshot_at;  // the last time that the nodes were loaded
  std::uint64_t cycle_count = 0;
  std::uint64_t drain_count = 0;
  std::uint64_t return_count = 0;
  std::size_t node_count = 0;
  std::size_t testing_count = 0;
  std::vector<SuiteGroupStatus> suite_groups;
  std::vector<DrainedNodeStatus> drained_nodes;  // those that a test drained
  AlertMessages alerts;
};

struct ServiceStatus {
  bool is_running = false;
  bool is_mock = false;
  bool is_report_only = false;
  int pid = 0;
  WallTime updated_at;
  std::optional<std::string> reload_error;  // of the last reload
  std::vector<ClusterStatus> clusters;
};

std::string encode_status(const ServiceStatus& status);
// Throws UsageError, naming `file`, if `text` is invalid or has another format version.
ServiceStatus decode_status(std::string_view text, const std::string& file);

// Returns Prometheus's text format.
std::string format_metrics(const ServiceStatus& status);

}  // namespace slurm_rt::service
