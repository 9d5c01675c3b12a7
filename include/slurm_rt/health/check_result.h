// The phases in which a check runs, and its result.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace slurm_rt::health {

enum class HookPhase { prolog, epilog, periodic };
inline constexpr std::array<std::string_view, 3> kHookPhaseNames = {"prolog", "epilog", "periodic"};

// Ordered from best to worst.
enum class CheckStatus { pass, warn, unknown, fail };
inline constexpr std::array<std::string_view, 4> kCheckStatusNames = {"pass", "warn", "unknown", "fail"};

inline std::string_view to_string(HookPhase phase) {
  return kHookPhaseNames.at(std::to_underlying(phase));
}

inline std::string_view to_string(CheckStatus status) {
  return kCheckStatusNames.at(std::to_underlying(status));
}

struct CheckResult {
  std::string name;
  CheckStatus status = CheckStatus::unknown;
  std::string message;
  bool timed_out = false;
  bool is_partial = false;  // only one job's resources were checked, so a pass does not clear an earlier failure
  std::string saved_state;  // passed to the next run of the check
  double elapsed_seconds = 0;
};

}  // namespace slurm_rt::health
