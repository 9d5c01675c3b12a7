#include "slurm_rt/report/failure_groups.h"

#include <algorithm>
#include <array>
#include <map>

namespace slurm_rt {
namespace {

// Returns 0 for the most severe status.
std::ptrdiff_t get_display_rank(Status status) {
  constexpr std::array kOrder = {Status::fail, Status::error, Status::flaky, Status::untested, Status::skip};
  return std::ranges::find(kOrder, status) - kOrder.begin();
}

// Returns one group for each combination of test, status and cause. Its nodes are unsorted, and may repeat.
std::vector<FailureGroup> group_by_test_and_cause(const ClusterState& cluster, const ClusterResults& results,
                                                  std::uint32_t cluster_index) {
  const Plan& plan = cluster.plan;
  Strings labels;
  for (const Task& task : plan.tasks) labels.push_back(task.get_label());
  std::map<std::tuple<Status, std::string_view, std::string_view>, std::size_t> group_indexes;
  std::vector<FailureGroup> groups;
  for (CaseId id = 0; id < results.cases.size(); ++id) {
    const CaseResult& result = results.cases[id];
    if (result.status == Status::pass || result.status == Status::planned) continue;
    if (plan.get_case_task(id).role != Task::Role::test) continue;  // the tests that need a build report its failure
    const std::string& cause = result.cause.empty() ? result.reason : result.cause;
    const std::string& label = labels[plan.cases[id].task_id];
    const auto [entry, is_new] = group_indexes.try_emplace({result.status, label, cause}, groups.size());
    if (is_new) {
      groups.push_back({.status = result.status,
                        .cluster_index = cluster_index,
                        .cause = cause,
                        .test_labels = {label},
                        .example_case_id = id});
    }
    FailureGroup& group = groups[entry->second];
    for (const NodeId node : cluster.get_case_nodes(id)) {
      if (result.status != Status::fail || results.nodes[node].verdict != Verdict::pass) group.nodes.push_back(node);
    }
    ++group.case_count;
  }
  return groups;
}

}  // namespace

std::vector<FailureGroup> group_by_cause(const RunState& run, const RunResults& results) {
  std::vector<FailureGroup> groups;
  for (std::uint32_t i = 0; i < run.clusters.size(); ++i) {
    std::map<std::tuple<Status, std::string, NodeIds>, std::size_t> group_indexes;
    for (FailureGroup& group : group_by_test_and_cause(run.clusters[i], results.clusters[i], i)) {
      std::ranges::sort(group.nodes);
      group.nodes.erase(std::ranges::unique(group.nodes).begin(), group.nodes.end());
      const auto [entry, is_new] = group_indexes.try_emplace({group.status, group.cause, group.nodes}, groups.size());
      if (is_new) {
        groups.push_back(std::move(group));
      } else {
        groups[entry->second].test_labels.push_back(group.test_labels[0]);
        groups[entry->second].case_count += group.case_count;
      }
    }
  }
  std::ranges::stable_sort(groups, [](const FailureGroup& a, const FailureGroup& b) {
    if (a.status != b.status) return get_display_rank(a.status) < get_display_rank(b.status);
    return a.nodes.size() > b.nodes.size();
  });
  return groups;
}

}  // namespace slurm_rt
