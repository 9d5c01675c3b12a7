#pragma once

// The reference values that a metric is compared with: those of peers, and those of a node's history.

#include "slurm_rt/model/plan.h"

namespace slurm_rt {

// The reference value of a metric.
struct Baseline {
  double median = 0;
  double deviation = 0;  // the median absolute deviation, scaled to match a standard deviation
  std::uint32_t sample_count = 0;
};

// The baseline of nodes of one type. It contains no ids, so that a rerun can use it.
struct PeerBaseline {
  std::string test;        // the variant's label
  std::string peer_group;  // describes the group size, node types and site partition
  std::string metric;
  Baseline baseline;
};

// The baseline of one node's earlier passing runs.
struct HistoryBaseline {
  TaskId task = 0;
  NodeId node = 0;
  std::string metric;
  Baseline baseline;
};

// The baselines that come from outside a run.
struct Baselines {
  std::vector<PeerBaseline> peers;  // from the run that this one repeats
  std::vector<HistoryBaseline> history;
  std::string error_message;  // set if some baselines could not be read
};

// The minimum number of samples for a comparison with peers.
inline constexpr std::uint32_t kMinPeerCount = 5;
// The number of peers to plan for. Some may fail, or be allocated to other jobs.
inline constexpr std::uint32_t kRequestedPeerCount = kMinPeerCount + 2;

// Returns whether any metric of `task` sets `peers`.
bool has_peer_metric(const Task& task);

}  // namespace slurm_rt
