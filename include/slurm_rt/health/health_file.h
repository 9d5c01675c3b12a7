// Reads and writes health files (health.toml).
#pragma once

#include "slurm_rt/health/check_draft.h"
#include "slurm_rt/health/health_config.h"

namespace slurm_rt::health {

inline constexpr std::size_t kMaxCheckCount = 5000;

// Both throw one UsageError that lists every error with `file` and its line number.
HealthConfig parse_health_config(std::string_view text, const std::string& file);
HealthConfig load_health_config(const std::string& file);

std::string format_toml(const CheckDraft& draft);  // as a [[check]] table
std::string format_toml(const Strings& list);      // as an array

// Converts descriptions such as "mount /scratch" into valid and unique check names.
class CheckNameGenerator {
 public:
  std::string generate_name(std::string_view description);

 private:
  std::set<std::string> used_names_;
  std::map<std::string, int> collision_counts_;
};

}  // namespace slurm_rt::health
