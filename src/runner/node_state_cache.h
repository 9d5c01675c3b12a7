#pragma once

// The state of a plan's nodes, from the latest node list.

#include "slurm_rt/base/clock.h"
#include "slurm_rt/model/plan.h"

namespace slurm_rt {

class NodeStateCache {
 public:
  // `can_wake` is RunSettings::wake.
  NodeStateCache(const Plan& plan, bool can_wake, const Clock& clock)
      : plan_(plan), can_wake_(can_wake), clock_(clock), entries_(plan.nodes.size()) {}

  void update_nodes(const NodeList& list);
  [[nodiscard]] SteadyTime get_update_time() const { return update_time_; }

  // Converts `local_time` to seconds since 1970 on the controller's clock.
  [[nodiscard]] double to_controller_time(WallTime local_time) const {
    return to_unix_seconds(local_time + controller_clock_offset_);
  }

  // Returns why a job of `shape` cannot run on `nodes` or, if that is empty, on enough of the shape's candidates.
  [[nodiscard]] std::optional<std::string> find_unavailable_reason(const JobShape& shape, const NodeIds& nodes) const;

  // Returns whether a job on `nodes` would wait for a job that is not of this run.
  [[nodiscard]] bool is_any_busy(const NodeIds& nodes) const;
  // Returns whether any job is running on one of `nodes`.
  [[nodiscard]] bool is_any_allocated(const NodeIds& nodes) const;
  [[nodiscard]] bool can_join_wide_job(NodeId id) const;
  // A job of this run has ended on `nodes`, so they count as idle until the next update.
  void mark_released(const NodeIds& nodes);

  // Returns whether the node is down, or has been unresponsive for longer than the grace period.
  [[nodiscard]] bool is_dead(NodeId id) const;
  [[nodiscard]] bool is_drained(NodeId id) const { return entries_[id].node.state.has_any_flag(NodeState::drain); }
  [[nodiscard]] std::int64_t get_boot_time(NodeId id) const { return entries_[id].node.boot_time; }
  // Returns the state and the reason of a dead or drained node.
  [[nodiscard]] std::string format_state(NodeId id) const;

 private:
  struct Entry {
    Node node{.state = {NodeState::Base::idle}};
    bool is_listed = true;
    bool is_released = false;
    std::optional<SteadyTime> unresponsive_since;
  };

  [[nodiscard]] bool is_in_grace_period(NodeId id) const;
  [[nodiscard]] std::optional<std::string> find_node_unavailable_reason(const JobShape& shape, NodeId id) const;

  const Plan& plan_;
  bool can_wake_;
  const Clock& clock_;
  std::vector<Entry> entries_;  // by NodeId
  SteadyTime update_time_;
  Seconds controller_clock_offset_{0};
};

}  // namespace slurm_rt
