#pragma once

// Follows a running job through the record files of its sequences, and detects a job that will not end by itself.

#include "slurm_rt/journal/run.h"

namespace slurm_rt {

class JobProgressMonitor {
 public:
  JobProgressMonitor(const Run& run, std::uint32_t cluster_index, std::uint32_t job_index);

  // Reads up to the first sequence that is still active, which costs one file for a job of any width.
  void poll_first_active_sequence();
  // Call only while the job is known to be running. `allocated_nodes` are the sorted nodes that Slurm still lists for a
  // wide job.
  void poll_all_sequences(const NodeIds& allocated_nodes);

  // Returns whether no sequence is active.
  [[nodiscard]] bool is_inactive() const { return inactive_since_.has_value(); }
  // Returns whether the job may never end, because a process cannot be killed or a node is unresponsive.
  [[nodiscard]] bool is_stalled() const;

  // Returns whether poll_all_sequences() found the sequence finished, and so before a cancel could affect it.
  [[nodiscard]] bool has_finished_while_running(std::uint32_t sequence_index) const {
    return sequences_[sequence_index].has_finished_while_running;
  }
  [[nodiscard]] bool is_unresponsive(std::uint32_t sequence_index) const {
    return sequences_[sequence_index].state == State::unresponsive;
  }

 private:
  enum class State : std::uint8_t { active, finished, aborted, unresponsive };
  struct SequenceProgress {
    State state = State::active;
    bool has_finished_while_running = false;
    std::uint64_t records_size = 0;
    std::optional<SteadyTime> record_deadline;
  };

  void poll_sequence(std::uint32_t sequence_index);

  const Run& run_;
  const Clock& clock_;
  std::uint32_t cluster_index_;
  std::uint32_t job_index_;
  const ClusterState& state_;
  std::vector<SequenceProgress> sequences_;
  std::uint32_t first_active_index_ = 0;
  std::optional<SteadyTime> inactive_since_;
  bool is_batch_host_lost_ = false;
};

}  // namespace slurm_rt
