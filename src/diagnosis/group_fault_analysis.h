#pragma once

// Isolates the faulty members of the groups that failed a multi-node test.

#include <map>
#include <set>

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// The analysis of all groups that ran one task.
//
// One pass excludes a node as the cause. A node is faulty if it has never passed, it has failed in groups whose other
// members have all passed, and it is the only member common to those groups. So neither a faulty link nor one
// unreliable partner can make a healthy node faulty. Nor can an outage: a failure counts only if some group passed in
// the same or a later diagnosis round.
class GroupFaultAnalysis {
 public:
  struct GroupResultCounts {
    unsigned case_count = 0;
    unsigned pass_count = 0;
    unsigned failure_count = 0;
    bool has_dead_node = false;         // a member died, which explains the failure
    bool has_mismatched_build = false;  // a member ran the build of another node type, which may explain it
    CaseId first_failed_case_id = 0;
    unsigned first_failed_round = 0;
  };

  // Returns an analysis for each test task that failed on a group.
  static std::map<TaskId, GroupFaultAnalysis> analyze_failed_tasks(const ClusterState& cluster,
                                                                   const std::vector<CaseResult>& results);

  [[nodiscard]] const std::map<NodeIds, GroupResultCounts>& get_groups() const { return groups_; }
  [[nodiscard]] const std::set<NodeId>& get_passed_nodes() const { return passed_nodes_; }
  [[nodiscard]] bool is_faulty(NodeId node) const { return failing_case_by_node_.contains(node); }
  // Returns whether `node` becomes faulty once a control group shows that the test still passes.
  [[nodiscard]] bool needs_control(NodeId node) const {
    return !is_faulty(node) && get_common_members(node).size() == 1;
  }
  // Returns whether `group` has failed although each member has passed.
  [[nodiscard]] bool fails_only_together(const NodeIds& group) const;
  // Returns whether, in addition, it has failed at least twice and never passed.
  [[nodiscard]] bool is_link(const NodeIds& group) const;
  // Returns the intersection of the failed groups in which `node` is the only member with no pass.
  [[nodiscard]] const NodeIds& get_common_members(NodeId node) const;

  // Returns the verdict that the failed case `id` gives `node`, a member of `group`. The reason is a suffix for the
  // case's reason.
  [[nodiscard]] NodeResult get_node_result(CaseId id, const NodeIds& group, NodeId node) const;

 private:
  void count_group_results(const ClusterState& cluster, const std::vector<CaseResult>& results, const CaseIds& cases);
  void find_faulty_nodes();

  std::map<NodeIds, GroupResultCounts> groups_;
  std::set<NodeId> passed_nodes_;
  std::map<NodeId, NodeIds> common_members_;
  std::map<NodeId, CaseId> failing_case_by_node_;  // has each faulty node
  std::set<NodeId> dead_nodes_;
  unsigned last_passing_round_ = 0;
};

}  // namespace slurm_rt
