#include "slurm_rt/policy/broken_test.h"

#include <doctest/doctest.h>

#include <vector>

namespace slurm_rt {
namespace {

// Each run is {tested, failed, failed and in service}.
std::string format_evidence(const std::vector<RunVerdictCounts>& runs) {
  const auto evidence = detect_broken_test(runs);
  return evidence ? format_broken_test(*evidence) : "none";
}

TEST_CASE("three consecutive failures indicate a broken test, unless all are drained") {
  CHECK(format_evidence({{1, 1, 1}, {2, 2, 0}, {8, 0, 0}}) == "the last 3 nodes all failed");
  CHECK(format_evidence({{2, 2, 2}, {8, 0, 0}}) == "none");
  CHECK(format_evidence({{3, 3, 0}}) == "none");
}

TEST_CASE("a failed majority of at least 8 nodes indicates a broken test") {
  CHECK(format_evidence({{8, 0, 0}, {4, 3, 3}, {4, 2, 2}, {8, 0, 0}}) ==
        "5 of 8 nodes that were tested in a row failed");
  CHECK(format_evidence({{8, 4, 4}}) == "none");
  CHECK(format_evidence({{7, 6, 6}}) == "none");
}

}  // namespace
}  // namespace slurm_rt
