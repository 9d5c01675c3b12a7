// The mock's srun: runs the tasks of a step on this machine, each with the traits of its node.
#pragma once

#include "common/messages.h"

namespace mock_slurm {

// A count of 0 means unspecified.
struct SrunOptions {
  Strings command;
  std::string name, required_nodes, excluded_nodes, start_directory, input, stdout_pattern, stderr_pattern;
  int task_count = 0, node_count = 0, tasks_per_node = 0, cpus_per_task = 0, first_node_index = 0;
  bool label = false, no_kill = false, kill_on_bad_exit = false, overcommit = false;
};

struct TaskPlacement {
  const StepNode* node;
  int task_count = 0;
};

// Both throw UsageError.
SrunOptions parse_srun_options(int argc, char** argv);
std::vector<TaskPlacement> place_tasks(const SrunOptions& options, const StepAllocation& allocation);

// Returns the exit status.
int run_srun(int argc, char** argv);

// Returns the number of tasks on node `index` when `task_count` tasks are distributed evenly over `node_count` nodes.
inline int count_tasks_on_node(int task_count, std::size_t node_count, std::size_t index) {
  return static_cast<int>(task_count / node_count + (index < task_count % node_count ? 1 : 0));
}

// Returns Slurm's run-length encoding of per-node `counts`: "16(x2),8".
std::string compress_counts(const std::vector<int>& counts);

}  // namespace mock_slurm
