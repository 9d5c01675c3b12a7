#pragma once

// The thread-safe state of a run in progress.

#include <mutex>

#include "slurm_rt/journal/journal.h"
#include "slurm_rt/model/trend.h"

namespace slurm_rt {

// Returns at most `max_count` passing values of each node, from before this run. Must be thread-safe. Throws Error.
using HistoryLookup = std::function<std::map<std::string, std::vector<double>, std::less<>>(
    const RunInfo&, const Plan&, TaskId, const Series&, unsigned max_count)>;

enum class StopReason : std::uint8_t { journal_write_failed, interrupted, deadline_passed, cancelled };

// Passes each event to the journal, the observers and the state, in that order. Each cluster has one thread, which is
// the only writer of that cluster's state and therefore reads it without a lock.
class Run {
 public:
  // `journal` is std::nullopt in a dry run. RunSettings::deadline counts from this call, on `clock`.
  Run(RunState state, std::optional<Journal> journal, std::vector<RunObserver*> observers,
      HistoryLookup history_lookup = {}, Clock& clock = get_system_clock());

  void emit_event(Event event);
  // Throws SystemError unless every event so far would survive a crash of this machine.
  void sync();
  // Returns the index of the new cluster.
  std::uint32_t add_cluster(ClusterPlanned planned);
  [[nodiscard]] const ClusterState& get_cluster(std::uint32_t index) const;
  [[nodiscard]] std::uint32_t get_cluster_count() const;
  void publish_notice(std::string_view message);
  // Consumes the request file of `slurm-rt cancel`, if it exists, and calls on_tick() of each observer.
  void poll_cancel_and_notify();

  // Returns why all work must stop now, or std::nullopt if it may continue.
  [[nodiscard]] std::optional<StopReason> get_stop_reason() const;
  // Returns the message for get_stop_reason(); empty if there is none.
  [[nodiscard]] std::string format_stop_reason() const;
  void cancel();
  // Returns whether the run must stop for a reason other than its deadline.
  [[nodiscard]] bool is_aborted() const;

  // Emits RunEnded, closes the journal and returns the state. All other threads must have finished.
  RunState finish();

  [[nodiscard]] const RunInfo& get_info() const { return state_.info; }
  [[nodiscard]] const HistoryLookup& get_history_lookup() const { return history_lookup_; }
  [[nodiscard]] Clock& get_clock() const { return clock_; }
  [[nodiscard]] RunDirectory get_directory() const { return RunDirectory(state_.info.directory); }

 private:
  void emit_locked(Event event);

  mutable std::mutex mutex_;
  RunState state_;
  std::optional<Journal> journal_;
  std::vector<RunObserver*> observers_;
  HistoryLookup history_lookup_;
  Clock& clock_;
  SteadyTime start_time_ = clock_.get_steady_time();
  std::string journal_error_;  // of the first failed append, after which no event is written
  bool is_cancelled_ = false;
};

}  // namespace slurm_rt
