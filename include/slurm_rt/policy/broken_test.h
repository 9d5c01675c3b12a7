#pragma once

// Detects a test that has just started to fail on good nodes. The default drain limit grows with every recent pass, so
// on its own it would let such a test drain 10% of a cluster.

#include <optional>
#include <span>
#include <string>

namespace slurm_rt {

// The nodes whose latest verdict is from one run.
struct RunVerdictCounts {
  std::size_t tested_count = 0;
  std::size_t failed_count = 0;
  std::size_t failed_in_service_count = 0;  // failed, and neither drained nor down
};

struct BrokenTestEvidence {
  enum class Kind : std::uint8_t { all_failed, majority_failed };

  Kind kind = Kind::all_failed;
  std::size_t failed_count = 0;
  std::size_t tested_count = 0;

  bool operator==(const BrokenTestEvidence&) const = default;
};

// `runs` is ordered newest first.
std::optional<BrokenTestEvidence> detect_broken_test(std::span<const RunVerdictCounts> runs);

std::string format_broken_test(const BrokenTestEvidence& evidence);

}  // namespace slurm_rt
