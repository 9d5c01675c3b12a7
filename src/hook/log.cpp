#include "log.h"

#include <cstdio>

#include "slurm_rt/base/strings.h"

namespace slurm_rt::health {

void Log::add_message(int priority, std::string_view message) {
  for (const auto& line : split(message, "\n")) {
    entries_.emplace_back(priority, sanitize_text(line));
    std::fprintf(stderr, "slurm-rt-hook: %s\n", entries_.back().second.c_str());
  }
}

void Log::flush_to_syslog() {
  openlog("slurm-rt-hook", LOG_PID, LOG_DAEMON);
  for (const auto& [priority, line] : entries_) syslog(priority, "%s", line.c_str());
  entries_.clear();
}

}  // namespace slurm_rt::health
