#include "slurm_rt/policy/broken_test.h"

#include <fmt/format.h>

namespace slurm_rt {
namespace {

// Matches if the newest runs have no pass and more than 2 failures, of which at least one is still in service.
std::optional<BrokenTestEvidence> detect_all_failed(std::span<const RunVerdictCounts> runs) {
  constexpr std::size_t kMaxCoincidentFailures = 2;
  std::size_t failed_count = 0;
  bool is_any_in_service = false;
  for (const RunVerdictCounts& run : runs) {
    if (run.failed_count < run.tested_count) break;
    failed_count += run.failed_count;
    if (run.failed_in_service_count > 0) is_any_in_service = true;
  }
  if (failed_count <= kMaxCoincidentFailures || !is_any_in_service) return std::nullopt;
  return BrokenTestEvidence{BrokenTestEvidence::Kind::all_failed, failed_count, failed_count};
}

// Matches if more than half of a sample failed and are still in service. The sample starts at the newest run with such
// a node, and takes whole runs until it has 8 nodes; a smaller one could really consist of bad nodes.
std::optional<BrokenTestEvidence> detect_majority_failed(std::span<const RunVerdictCounts> runs) {
  constexpr std::size_t kMinSampleSize = 8;
  BrokenTestEvidence sample{.kind = BrokenTestEvidence::Kind::majority_failed};
  for (const RunVerdictCounts& run : runs) {
    if (sample.tested_count == 0 && run.failed_in_service_count == 0) continue;
    sample.tested_count += run.tested_count;
    sample.failed_count += run.failed_in_service_count;
    if (sample.tested_count >= kMinSampleSize) break;
  }
  if (sample.tested_count < kMinSampleSize || sample.failed_count * 2 <= sample.tested_count) return std::nullopt;
  return sample;
}

}  // namespace

std::optional<BrokenTestEvidence> detect_broken_test(std::span<const RunVerdictCounts> runs) {
  const auto evidence = detect_all_failed(runs);
  return evidence ? evidence : detect_majority_failed(runs);
}

std::string format_broken_test(const BrokenTestEvidence& evidence) {
  if (evidence.kind == BrokenTestEvidence::Kind::all_failed)
    return fmt::format("the last {} nodes all failed", evidence.failed_count);
  return fmt::format("{} of {} nodes that were tested in a row failed", evidence.failed_count, evidence.tested_count);
}

}  // namespace slurm_rt
