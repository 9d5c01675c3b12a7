#include "slurm_rt/model/slurm_job.h"

#include <array>
#include <utility>

namespace slurm_rt {

std::string_view SlurmJob::get_state_name(State state) {
  constexpr std::array kNames = {"PENDING", "RUNNING",   "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED",
                                 "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return kNames.at(std::to_underlying(state));
}

}  // namespace slurm_rt
