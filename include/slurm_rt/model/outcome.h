#pragma once

// The result of one attempt at a case, and the status and verdict values.

#include "slurm_rt/model/plan.h"

namespace slurm_rt {

enum class Status : std::uint8_t { pass, fail, flaky, skip, untested, error, planned };
enum class Verdict : std::uint8_t { pass, fail, suspect, untested, not_selected, planned };

std::string_view to_string(Status status);
std::string_view to_string(Verdict verdict);

struct Measurement {
  std::string name;
  double value = 0;
  std::string unit;
};

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// One execution of a case, or the decision not to execute it. make_attempt() creates those that do not pass.
struct Attempt {
  Status status = Status::untested;
  std::string reason;
  std::string cause;  // `reason` without node-specific values, if it has any; reports group equal causes
  ErrorCode error_code = ErrorCode::none;

  // The attribution of Status::error:
  bool fails_if_peers_pass = false;  // it becomes a failure of the node if nodes of the same type pass
  bool is_system_error = false;      // Slurm, the run directory or slurm-rt failed, not the test

  std::optional<std::uint32_t> job_index;  // an index into the cluster's jobs
  std::uint32_t sequence_index = 0;
  NodeIds nodes;         // the nodes that it ran on, if the case is not pinned
  NodeIds faulty_nodes;  // the nodes that are known to have caused the failure
  std::optional<int> exit_status;
  double seconds = 0;
  std::vector<Measurement> metrics;
  ByteRange out;  // offsets in the output files of the sequence
  ByteRange err;
  Strings last_lines;
};

// An attempt and the case that it belongs to.
struct Outcome {
  CaseId case_id = 0;
  Attempt attempt;
  bool is_final = true;  // false if the case will be retried
};

using Outcomes = std::vector<Outcome>;

}  // namespace slurm_rt
