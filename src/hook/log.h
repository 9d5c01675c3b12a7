#pragma once

// The hook's log: standard error, which slurmd records, and syslog.

#include <syslog.h>

#include <string>
#include <vector>

namespace slurm_rt::health {

class Log {
 public:
  // Writes to standard error immediately, and buffers the message for syslog.
  void add_message(int priority, std::string_view message);
  // A stalled syslog daemon blocks its writers, so call this after all other work.
  void flush_to_syslog();

 private:
  std::vector<std::pair<int, std::string>> entries_;
};

}  // namespace slurm_rt::health
