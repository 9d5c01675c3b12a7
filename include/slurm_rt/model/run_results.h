#pragma once

// The results that diagnosis derives from a RunState: case statuses, node verdicts and the exit status.

#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

enum class ExitStatus { passed = 0, failed = 1, usage = 2, untested = 3, system_error = 4, interrupted = 130 };

struct CaseResult {
  Status status = Status::untested;
  std::string reason;
  std::string cause;                          // see Attempt::cause
  const Attempt* deciding_attempt = nullptr;  // the attempt in the RunState that explains `status`; may be null
  Strings outlier_metrics;       // the metrics of that attempt that are outside the `peers` or `history` tolerance
  bool is_inconclusive = false;  // outside the tolerance, but the baseline varies too much to fail it
  bool peer_comparison_skipped = false;  // the comparison had too few samples
  bool history_comparison_skipped = false;
  ErrorCode error_code = ErrorCode::none;  // diagnosis may change `status` from the one that the code defines

  // Copies the status, code, reason and cause of `attempt`.
  void set_status(Attempt attempt) {
    status = attempt.status;
    error_code = attempt.error_code;
    reason = std::move(attempt.reason);
    cause = std::move(attempt.cause);
  }
};

struct NodeResult {
  Verdict verdict = Verdict::not_selected;
  std::string reason;
  std::optional<CaseId> failing_case_id;               // for a failed node, the case that proves it
  ExclusionCode exclusion_code = ExclusionCode::none;  // for Verdict::not_selected
};

// Nodes that repeatedly fail a test together, and pass it with other partners.
struct FaultyLink {
  NodeIds nodes;
  CaseId example_case_id = 0;
};

// `cases` and `nodes` are indexed by CaseId and NodeId.
struct ClusterResults {
  std::vector<CaseResult> cases;
  std::vector<NodeResult> nodes;
  std::vector<FaultyLink> links;
  std::vector<PeerBaseline> baselines;  // those that peer comparisons used
  std::vector<NodeChange> changes;      // the last change of each node
  Strings notes;                        // messages about skipped comparisons and drain limits
};

// A failure of Slurm or slurm-rt.
struct RunFailure {
  std::string message;
  std::optional<std::string> hint;  // what the user of an interactive run should do

  // Splits the text of an Error, whose format is "MESSAGE; HINT". Exceptions and the journal carry only that text.
  static RunFailure parse(std::string_view text);
};

// Every report is generated from this and from the RunState that it points into.
struct RunResults {
  std::vector<ClusterResults> clusters;
  std::vector<RunFailure> failures;
  ExitStatus exit_status = ExitStatus::passed;

  // Returns the full text of each failure.
  [[nodiscard]] Strings format_failures() const;
};

}  // namespace slurm_rt
