#pragma once

// Compares measurements with those of peers, and with the history of the same node.

#include <map>
#include <set>

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// The range of the number of passing runs in a history baseline.
inline constexpr std::uint32_t kMinHistoryRunCount = 3;
inline constexpr unsigned kMaxHistoryRunCount = 20;

// `values` must not be empty.
Baseline compute_baseline(std::vector<double> values);

// A value is an outlier if it is worse than the baseline's median by more than the metric's tolerance, and by more than
// 3 deviations. If it exceeds only the tolerance, the comparison is inconclusive.
class OutlierDetector {
 public:
  // `cluster` must outlive the detector.
  explicit OutlierDetector(const ClusterState& cluster);

  // Changes a passing `result` to a failure if it is an outlier. Also marks inconclusive and skipped comparisons.
  void compare_case(CaseId id, CaseResult& result);

  [[nodiscard]] std::vector<PeerBaseline> get_peer_baselines() const;
  // Returns messages about the comparisons that were skipped so far.
  [[nodiscard]] Strings get_notes() const;

 private:
  struct PeerGroup {
    std::vector<std::pair<const NodeIds*, double>> samples;
    Baseline baseline;
  };
  using PeerGroupsByMetric = std::map<std::string, PeerGroup>;

  PeerGroupsByMetric& get_peer_groups(CaseId id);
  void add_samples(CaseId id);
  [[nodiscard]] Baseline get_history_baseline(CaseId id, const Metric& metric) const;
  void record_skipped_comparison(CaseId id, const std::string& reason, CaseResult& result);

  const ClusterState& cluster_;
  std::map<std::pair<std::string, std::string>, PeerGroupsByMetric>
      peer_groups_;  // by PeerBaseline::test and PeerBaseline::peer_group
  std::map<std::pair<TaskId, std::vector<std::uint32_t>>, PeerGroupsByMetric*> peer_groups_by_node_types_;  // a cache
  std::map<std::tuple<TaskId, NodeId, std::string_view>, Baseline> history_baselines_;
  std::map<std::pair<TaskId, std::string>, std::set<CaseId>> skipped_cases_;  // by task and reason
};

}  // namespace slurm_rt
