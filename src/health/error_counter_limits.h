// The `max_errors` table of the `ethernet` and `infiniband` checks.
#pragma once

#include "check_reader.h"
#include "slurm_rt/health/check_execution.h"

namespace slurm_rt::health {

class ErrorCounterLimits {
 public:
  void read_limits(TableReader& table);

  // Compares each counter of `device` with its limit. The first of `directories` that has the counter is used.
  void check_counters(const std::string& device, const Strings& directories, CheckExecution& execution) const;

 private:
  std::map<std::string, double> limits_;  // by the file name of the counter
};

}  // namespace slurm_rt::health
