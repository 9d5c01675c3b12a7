#pragma once

// Groups the cases that did not pass by cause, for the terminal summary and the HTML report.

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// Test cases of one cluster that have the same status and cause.
struct FailureGroup {
  Status status = Status::fail;
  std::uint32_t cluster_index = 0;
  std::string cause;
  Strings test_labels;
  NodeIds nodes;  // ascending; for a failure, without the members of a multi-node case whose verdict is a pass
  std::size_t case_count = 0;
  CaseId example_case_id = 0;
};

// Returns the groups by descending severity, then by descending node count. Tests with the same status and cause on
// the same nodes share a group.
std::vector<FailureGroup> group_by_cause(const RunState& run, const RunResults& results);

}  // namespace slurm_rt
