// Reads processes and their resource usage from /proc.
#pragma once

#include <set>

#include "common/messages.h"

namespace mock_slurm {

// A snapshot of this machine's processes, taken by the constructor.
class ProcessTree {
 public:
  ProcessTree();

  // Returns the descendants of `root`, without the processes in `excluded` and their descendants.
  [[nodiscard]] std::vector<pid_t> find_descendants(pid_t root, const std::set<pid_t>& excluded = {}) const;

 private:
  std::multimap<pid_t, pid_t> children_;
};

// Adds `pid`, its CPU time (including that of its reaped children) and its resident memory to `usage`.
void add_process_usage(pid_t pid, StepUsage& usage);

// Closes every file descriptor except the three standard streams.
void close_inherited_descriptors();

}  // namespace mock_slurm
