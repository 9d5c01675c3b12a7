// Kills the process trees of timed-out checks, and tracks the processes that survive SIGKILL because they are blocked
// on an unresponsive mount or driver.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "slurm_rt/base/clock.h"

namespace slurm_rt::health {

// The access on which a check is blocked.
struct PendingAccess {
  std::string wait_target;
  SteadyTime start_time;  // of the check
};

struct TimedOutWorker {
  pid_t pid;  // a session leader, and the subreaper of its descendants
  std::string check_name;
  PendingAccess access;
  std::string unkillable_record;  // set by kill_timed_out_workers() if a process survives
};

// Kills `workers` and their descendants.
void kill_timed_out_workers(std::vector<TimedOutWorker>& workers);

// Called by a worker whose supervisor has exited.
void kill_own_descendants();

// Returns the access that `unkillable_record` describes, if one of the record's processes is still alive.
std::optional<PendingAccess> find_blocked_access(const std::string& unkillable_record);

}  // namespace slurm_rt::health
