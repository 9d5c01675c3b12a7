#pragma once

// The undecided cases that have no job. A case enters the queue when all of its dependencies have passed. Cases with
// the same shape and nodes share an entry, which becomes a CaseSequence.

#include <map>
#include <utility>

#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

class PendingCaseQueue {
 public:
  struct Key {
    NodeIds nodes;
    std::uint32_t shape_index = 0;  // an index into Plan::shapes
    CaseId build_case_id = 0;  // 0 for tests; the CaseId plus 1 for a build or fetch, so that these run in parallel

    auto operator<=>(const Key&) const = default;
  };
  using Queue = std::map<Key, CaseIds>;

  // Adds each undecided case that is not in an active job. `state` must outlive the queue.
  explicit PendingCaseQueue(const ClusterState& state);
  PendingCaseQueue(const PendingCaseQueue&) = delete;

  [[nodiscard]] const Queue& get_queue() const { return queue_; }

  // Removes and returns as many cases of the entry at `key` as fit in one job script.
  CaseSequence take_sequence(const Key& key);

  // Call for each case that was taken, after its outcome is applied to the state. Adds the case again if it is
  // undecided, and otherwise adds the cases that waited for it.
  void update_case(CaseId case_id);

  // Returns outcomes for the cases with a dependency that did not pass. Apply them to the state, then call
  // update_case() for each.
  Outcomes take_dependency_failures() { return std::exchange(dependency_failures_, {}); }

 private:
  void add_case(CaseId case_id);

  const ClusterState& state_;
  Queue queue_;
  Queue::iterator insertion_hint_ = queue_.end();
  std::map<CaseId, CaseIds> waiting_by_dependency_;
  Outcomes dependency_failures_;
};

// Returns the time limit to request for a job that runs `case_ids`, in minutes; 0 for no limit.
std::uint32_t compute_job_minutes(const Plan& plan, const CaseIds& case_ids);

}  // namespace slurm_rt
