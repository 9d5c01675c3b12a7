// Runs checks in worker processes and enforces their timeouts.
#pragma once

#include <map>

#include "slurm_rt/health/check_context.h"
#include "slurm_rt/health/health_config.h"

namespace slurm_rt::health {

struct CheckRunSettings {
  SteadyTime deadline;                              // for all checks together
  std::map<std::string, std::string> saved_states;  // by check name
  // Storage for the record of a check's processes that survived SIGKILL after a timeout. The check is not started again
  // while one of them is alive. The reader is called in a worker process before each check and must not throw. The
  // writer is called only if there is such a process.
  std::function<std::string(const std::string& check)> read_unkillable_record = [](const std::string&) { return ""; };
  std::function<void(const std::string& check, const std::string& record)> write_unkillable_record = [](auto&, auto&) {
  };
};

// Returns one result for each of `checks`, in order, by `settings.deadline` even if checks block. The workers are
// processes because a thread that is blocked in the kernel would prevent this process from exiting. The caller must be
// single-threaded.
std::vector<CheckResult> run_checks(const std::vector<const Check*>& checks, const CheckContext& context,
                                    const CheckRunSettings& settings);

}  // namespace slurm_rt::health
