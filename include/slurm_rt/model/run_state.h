#pragma once

// The events of a run, and the state that results from applying them in order. The journal stores the events.

#include <deque>
#include <variant>

#include "slurm_rt/model/baseline.h"
#include "slurm_rt/model/outcome.h"

namespace slurm_rt {

// The options that control execution. `resume` uses the same values.
struct RunSettings {
  unsigned max_jobs = 500;
  unsigned retries = 0;
  Duration max_wait = std::chrono::hours(1);
  Duration file_wait = std::chrono::seconds(60);
  std::optional<Duration> deadline;
  CountOrPercent max_untested;
  bool wake = false;
  unsigned max_rounds = 5;  // the limit on diagnosis rounds after the planned cases
  bool drain = false;
  std::optional<CountOrPercent> max_drain;
  std::string audit_log;       // empty for the user's default file
  unsigned nodes_per_job = 0;  // 0 for automatic
};

// The options that control planning. `rerun` plans from it again.
struct RunRequest {
  std::string site_file;
  SuiteRequest suites;
  JobOptions options;
  std::string distribute;  // STATES; empty to run each test once
  unsigned repeat = 1;
  unsigned sample = 0;  // 0 for every node
  unsigned seed = 0;
  bool any_cluster = false;
  unsigned group = 0;  // the group size; 0 for each test's own node count
  bool all_pairs = false;
  bool returning = false;
};

struct RunInfo {
  std::string id;
  std::string directory;  // empty in a dry run
  std::string mock_file;  // the mock's cluster file, if any
  bool dry_run = false;
  bool local = false;
  WallTime start_time;
  RunSettings settings;
  RunRequest request;
  std::string rerun_of;        // the earlier run's directory
  unsigned cluster_count = 0;  // the number of clusters to plan
};

struct Job {
  std::vector<CaseSequence> sequences;  // a wide job has one for each node, all with the same tasks
  std::string script;                   // relative to the run directory
  std::uint32_t time_limit_minutes = 0;
  WallTime submit_time;
  std::optional<std::uint32_t> slurm_id;
  std::optional<std::string> end_state;  // set by JobFinalized
  unsigned wave = 0;                     // in a dry run, from 1

  [[nodiscard]] bool is_wide() const { return sequences.size() > 1; }
  [[nodiscard]] NodeIds get_nodes() const;  // empty if Slurm chooses
};

// Returns the name, without extension, of a sequence's files in the results directory.
std::string get_result_file_stem(std::uint32_t cluster, std::uint32_t job, std::uint32_t sequence = 0);

// In each event, `cluster` is an index into RunState::clusters, and `job` is an index into ClusterState::jobs.

struct RunStarted {
  RunInfo info;
};

struct ClusterPlanned {
  Plan plan;
  Outcomes decided_outcomes;  // the cases that are skipped, or whose nodes cannot run a job
};

struct ClusterFailed {
  std::string name;
  std::string reason;
};

// Written before the submit, so that a job whose reply is lost can still be found.
struct JobPrepared {
  std::uint32_t cluster = 0;
  Job job;
};

struct JobAccepted {
  std::uint32_t cluster = 0;
  std::uint32_t job = 0;
  std::uint32_t slurm_id = 0;
};

// The job's cases that have no final entry in `outcomes` become pending again.
struct JobFinalized {
  std::uint32_t cluster = 0;
  std::uint32_t job = 0;
  std::string end_state;
  Outcomes outcomes;
};

struct CasesDecided {
  std::uint32_t cluster = 0;
  Outcomes outcomes;
};

// Work on a cluster stopped. Its undecided cases remain pending, for `resume`.
struct ClusterStopped {
  std::uint32_t cluster = 0;
  std::string reason;
  bool failed = false;
};

struct BaselinesLoaded {
  std::uint32_t cluster = 0;
  Baselines baselines;
};

// Further cases and retries that diagnosis requests.
struct RoundAdded {
  std::uint32_t cluster = 0;
  std::vector<Case> cases;
  CaseIds reopened_cases;  // outliers that have a retry left
};

// Concerns the reservation of Plan::return_batch. Written before the reservation is created, and after it is deleted.
struct ReservationChanged {
  std::uint32_t cluster = 0;
  bool exists = false;
};

struct NodeChanged {
  std::uint32_t cluster = 0;
  NodeChange change;
};

struct RunResumed {
  WallTime time;
};

struct RunEnded {
  WallTime time;
  bool interrupted = false;
  std::string failure;  // set if slurm-rt itself could not continue
};

using Event =
    std::variant<RunStarted, ClusterPlanned, ClusterFailed, JobPrepared, JobAccepted, JobFinalized, CasesDecided,
                 ClusterStopped, RunResumed, RunEnded, BaselinesLoaded, RoundAdded, ReservationChanged, NodeChanged>;

struct CaseState {
  std::vector<Attempt> attempts;
  bool is_decided = false;
};

struct ClusterState {
  Plan plan;
  std::vector<CaseState> cases;
  std::deque<Job> jobs;
  std::optional<ClusterStopped> stopped;
  std::optional<Baselines> baselines;
  bool has_reservation = false;          // the reservation of `plan.return_batch` may exist
  std::vector<NodeChange> node_changes;  // in order

  // Returns the nodes that the case is pinned to, or else those of its first attempt. Retries use the same nodes.
  [[nodiscard]] const NodeIds& get_case_nodes(CaseId id) const;
};

// Prefetches the attempts that a loop over the cases of `cluster` reads shortly after case `id`. Attempts are allocated
// in the order in which jobs end, so without this, each case of a large run costs two cache misses.
inline void prefetch_attempts(const ClusterState& cluster, CaseId id) {
  constexpr CaseId kDistance = 8;
  if (id + 2 * kDistance >= cluster.cases.size()) return;
  if (const auto& attempts = cluster.cases[id + 2 * kDistance].attempts; !attempts.empty()) {
    __builtin_prefetch(&attempts[0].status);
    __builtin_prefetch(&attempts[0].metrics);
  }
  if (const auto& attempts = cluster.cases[id + kDistance].attempts; !attempts.empty())
    __builtin_prefetch(attempts[0].metrics.data());
}

struct RunState {
  RunInfo info;
  std::deque<ClusterState> clusters;  // appending does not invalidate references
  std::vector<ClusterFailed> unreachable_clusters;
  std::optional<RunEnded> ended;

  // Throws std::out_of_range if `event` contains an index that is out of range.
  void apply_event(Event event);
};

// Receives each event just before it is applied.
class RunObserver {
 public:
  virtual ~RunObserver() = default;
  virtual void on_event(const Event& event, const RunState& state) = 0;
  // Receives a message for the user that is not part of the results.
  virtual void on_notice(std::string_view /*message*/) {}
  // Called several times a second.
  virtual void on_tick() {}
};

}  // namespace slurm_rt
