#pragma once

// Parses the record file of a job script. docs/formats.md describes its lines.

#include "slurm_rt/evaluation/case_evaluator.h"

namespace slurm_rt {

// The records that a job script has written so far.
struct ResultRecords {
  bool started = false;
  bool is_claimed_by_client = false;  // slurm-rt claimed the file, so no script ran or ever will
  std::string nodes;                  // a hostlist
  std::vector<CaseRecord> cases;
  bool next_case_started = false;  // the case after `cases`
  bool called_srun = false;        // that case called srun in a wide job, and was stopped

  // The script runs no more cases after one that is unkillable or lost its output.
  [[nodiscard]] bool is_aborted() const {
    return !cases.empty() && cases.back().end >= CaseRecord::Termination::unkillable;
  }
};

inline constexpr std::string_view kClientClaimRecord = "slurm-rt-records 1 void void\n";

// `file_counts` has the number of files that each case of the sequence reads. Parsing stops at the first line that is
// truncated, malformed or out of order, so damage can only remove results.
ResultRecords parse_records(std::string_view text, const std::vector<std::size_t>& file_counts);

}  // namespace slurm_rt
