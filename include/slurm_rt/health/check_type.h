// The interface of a check type. src/health/check_registry.h lists the implementations.
#pragma once

#include "slurm_rt/base/clock.h"

namespace slurm_rt::health {

class CheckExecution;

// One subclass implements one `type` of the health file. An object holds the settings of one [[check]] table.
class CheckType {
 public:
  virtual ~CheckType() = default;

  // Inspects the node, without modifying it, and reports the findings to `execution`. May block: the supervisor
  // enforces the timeout. An exception is reported as an `unknown` finding.
  virtual void run(CheckExecution& execution) const = 0;

  [[nodiscard]] virtual Duration get_default_timeout() const { return std::chrono::seconds(5); }
  // If true, one fault cannot fail consecutive runs, so `drain_after` is 1.
  [[nodiscard]] virtual bool reports_each_fault_once() const { return false; }
  // If true, a worker that has child processes after run() takes no further check.
  [[nodiscard]] virtual bool starts_processes() const { return false; }
};

}  // namespace slurm_rt::health
