#include "slurm_rt/diagnosis/rounds.h"

#include <algorithm>
#include <random>

#include "group_fault_analysis.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxJobsPerPartner = 16;  // in one round; they run sequentially
// A node gets no further partners after it was in this many groups that did not fail.
constexpr unsigned kMaxUninformativeGroupCount = 2;
// If no group passes, the test itself is the likely cause, so the search for a passing group is limited.
constexpr unsigned kMaxRandomRoundCount = 2;
constexpr std::size_t kMaxRandomGroupCount = 32;

// Chooses the groups of one round, for one task.
class RoundPlanner {
 public:
  RoundPlanner(const ClusterState& cluster, const ClusterResults& results, TaskId task,
               const GroupFaultAnalysis& analysis, const ReadinessLookup& get_readiness)
      : plan_(cluster.plan),
        results_(results),
        analysis_(analysis),
        get_readiness_(get_readiness),
        requires_same_type_(has_peer_metric(plan_.tasks[task]) || !plan_.tasks[task].inputs.empty()),
        group_size_(analysis.get_groups().begin()->first.size()) {}

  std::set<NodeIds> choose_groups(unsigned round) && {
    const auto suspects = find_suspects();
    if (analysis_.get_passed_nodes().empty()) {
      if (round <= kMaxRandomRoundCount) add_random_groups(suspects, round);
      return std::move(chosen_groups_);
    }
    fill_partner_pools();
    for (const auto& [node, previous_partners] : suspects) add_partner_group(node, previous_partners);
    if (!chosen_groups_.empty()) add_control_group();
    for (const auto& [group, counts] : analysis_.get_groups()) {
      // Repeats a group whose members all pass elsewhere, to test for a faulty link.
      if (counts.case_count == 1 && analysis_.fails_only_together(group) && are_usable(group))
        chosen_groups_.insert(group);
    }
    return std::move(chosen_groups_);
  }

 private:
  // The partners of one node type, used round-robin.
  struct PartnerPool {
    NodeIds nodes;
    std::size_t next_index = 0;
    std::size_t group_count = 0;
  };
  using Suspects = std::map<NodeId, std::set<NodeId>>;  // each suspect, and the nodes that it has run with

  [[nodiscard]] bool is_usable(NodeId node) const { return get_readiness_(node) != Readiness::never; }
  [[nodiscard]] bool are_usable(const NodeIds& group) const {
    return std::ranges::all_of(group, [&](NodeId node) { return is_usable(node); });
  }
  PartnerPool& get_pool(NodeId node) { return pools_[requires_same_type_ ? plan_.nodes[node].type_index : 0]; }

  [[nodiscard]] Suspects find_suspects() const {
    Suspects suspects;
    std::map<NodeId, unsigned> uninformative_counts;
    for (const auto& [group, counts] : analysis_.get_groups()) {
      if (counts.failure_count == 0) continue;
      for (const NodeId node : group) {
        if (!analysis_.get_passed_nodes().contains(node) && !analysis_.is_faulty(node) && is_usable(node))
          suspects[node];
      }
    }
    for (const auto& [group, counts] : analysis_.get_groups()) {
      for (const NodeId node : group) {
        const auto found = suspects.find(node);
        if (found == suspects.end()) continue;
        if (!analysis_.get_passed_nodes().empty()) found->second.insert(group.begin(), group.end());
        if (counts.failure_count == 0 && ++uninformative_counts[node] == kMaxUninformativeGroupCount)
          suspects.erase(found);
      }
    }
    return suspects;
  }

  // Partners are the nodes that passed this test. If enough for two groups are idle and passed every test, only those
  // are used.
  void fill_partner_pools() {
    for (const NodeId node : analysis_.get_passed_nodes()) {
      if (is_usable(node) && results_.nodes[node].verdict != Verdict::fail) get_pool(node).nodes.push_back(node);
    }
    for (auto& [type_index, pool] : pools_) {
      NodeIds best = pool.nodes;
      std::erase_if(best, [&](NodeId node) {
        return get_readiness_(node) != Readiness::now || results_.nodes[node].verdict != Verdict::pass;
      });
      if (best.size() >= 2 * group_size_) pool.nodes = std::move(best);
    }
  }

  // Prefers partners that have not run with `node`. Fault isolation requires that no partner is a member of all of its
  // failed groups.
  void add_partner_group(NodeId node, const std::set<NodeId>& previous_partners) {
    PartnerPool& pool = get_pool(node);
    const std::size_t partner_count = pool.nodes.size();
    if (partner_count + 1 < group_size_ ||
        pool.group_count >= std::max(group_size_, kMaxJobsPerPartner * partner_count / (group_size_ - 1)))
      return;
    const NodeIds& common_members = analysis_.get_common_members(node);
    const auto get_overlap_rank = [&](NodeId other) {
      if (std::ranges::binary_search(common_members, other)) return 2;
      return previous_partners.contains(other) ? 1 : 0;
    };
    NodeIds group = {node};
    for (int rank = 0; rank <= 2; ++rank) {
      for (std::size_t step = 0; step < partner_count && group.size() < group_size_; ++step) {
        const NodeId other = pool.nodes[pool.next_index++ % partner_count];
        if (get_overlap_rank(other) == rank) group.push_back(other);
      }
    }
    std::ranges::sort(group);
    const bool is_informative = !analysis_.get_groups().contains(group) || analysis_.needs_control(node);
    if (is_informative && chosen_groups_.insert(group).second) ++pool.group_count;
  }

  // Repeats a group that has passed, to show that the test still works. Prefers one with no failed node, then an idle
  // one, then the one with the fewest failures.
  void add_control_group() {
    const NodeIds* best = nullptr;
    std::tuple<bool, bool, unsigned> best_cost;
    for (const auto& [group, counts] : analysis_.get_groups()) {
      const auto is_failed = [&](NodeId node) { return results_.nodes[node].verdict == Verdict::fail; };
      const auto is_busy = [&](NodeId node) { return get_readiness_(node) != Readiness::now; };
      if (counts.pass_count == 0 || !are_usable(group)) continue;
      const std::tuple cost(std::ranges::any_of(group, is_failed), std::ranges::any_of(group, is_busy),
                            counts.failure_count);
      if (best != nullptr && cost >= best_cost) continue;
      best = &group;
      best_cost = cost;
    }
    if (best != nullptr) chosen_groups_.insert(*best);
  }

  // If no node has passed, there are no partners. Then new random groups of the suspects may yield a pass.
  void add_random_groups(const Suspects& suspects, unsigned round) {
    NodeIds nodes;
    for (const auto& entry : suspects) nodes.push_back(entry.first);
    std::mt19937 random(round);
    const std::size_t required_count = std::min(kMaxRandomGroupCount, (nodes.size() + group_size_ - 1) / group_size_);
    for (std::size_t shuffle_count = 0; shuffle_count < kMaxRandomGroupCount && chosen_groups_.size() < required_count;
         ++shuffle_count) {
      std::shuffle(nodes.begin(), nodes.end(), random);
      for (std::size_t begin = 0; begin + group_size_ <= nodes.size() && chosen_groups_.size() < required_count;
           begin += group_size_) {
        NodeIds group(&nodes[begin], &nodes[begin] + group_size_);
        std::ranges::sort(group);
        if (!analysis_.get_groups().contains(group)) chosen_groups_.insert(std::move(group));
      }
    }
  }

  const Plan& plan_;
  const ClusterResults& results_;
  const GroupFaultAnalysis& analysis_;
  const ReadinessLookup& get_readiness_;
  bool requires_same_type_;  // a group of mixed node types would have no peers, or run the wrong build
  std::size_t group_size_;
  std::map<std::uint32_t, PartnerPool> pools_;
  std::set<NodeIds> chosen_groups_;
};

}  // namespace

std::optional<RoundAdded> plan_next_round(const ClusterState& cluster, const ClusterResults& results,
                                          const RunSettings& settings, const ReadinessLookup& get_readiness) {
  const Plan& plan = cluster.plan;
  RoundAdded added;
  for (CaseId id = 0; id < cluster.cases.size(); ++id) {
    const CaseResult& result = results.cases[id];
    const auto& attempts = cluster.cases[id].attempts;
    const bool is_outlier = result.status == Status::fail && !result.outlier_metrics.empty();
    if (is_outlier && result.deciding_attempt == &attempts.back() && attempts.size() <= settings.retries)
      added.reopened_cases.push_back(id);
  }
  if (!added.reopened_cases.empty()) return added;

  const unsigned round = plan.cases.empty() ? 1 : plan.cases.back().round + 1;
  if (round > settings.max_rounds) return std::nullopt;
  for (const auto& [task, analysis] : GroupFaultAnalysis::analyze_failed_tasks(cluster, results.cases)) {
    const auto failed =
        std::ranges::find_if(analysis.get_groups(), [](const auto& entry) { return entry.second.failure_count > 0; });
    const Case& failed_case = plan.cases[failed->second.first_failed_case_id];
    if (failed_case.nodes.empty()) continue;  // not pinned, so the user did not ask to test these nodes
    // Each member has run this test, so the tests that it depends on have passed there.
    CaseIds builds = failed_case.dependencies;
    std::erase_if(builds, [&](CaseId id) { return plan.get_case_task(id).role == Task::Role::test; });
    for (const NodeIds& group : RoundPlanner(cluster, results, task, analysis, get_readiness).choose_groups(round))
      added.cases.push_back({.task_id = task, .nodes = group, .dependencies = builds, .round = round});
  }
  return added.cases.empty() ? std::nullopt : std::optional(std::move(added));
}

}  // namespace slurm_rt
