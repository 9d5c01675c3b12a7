#pragma once

// What a node that a test drained must pass before it returns. The drain reason is the only record of it:
//
//   slurm-rt:test:NAME: [(also failed: TEST[VARIANT] TEST[; N in all]) ][(outlier: TEST/peers TEST/history) ]
//                       [in groups of N: ][NAME[VARIANT]: ]message

#include <set>

#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

// A comparison in which the node was an outlier, and which must therefore be made again.
struct RequiredComparison {
  enum class Baseline : std::uint8_t { history, peers };

  std::string test;  // as encode_owner_name() writes it; "*" for every test
  Baseline baseline = Baseline::peers;

  auto operator<=>(const RequiredComparison&) const = default;
};

// The requirements in addition to a pass of the test that owns the drain.
struct RequiredPasses {
  std::set<RequiredComparison> comparisons;
  std::set<std::string> tests;  // the other variants that failed, as encode_variant_label() writes them
  std::size_t test_count = 0;   // if `tests` did not all fit in the reason: the number that failed, the owner included

  [[nodiscard]] bool empty() const { return comparisons.empty() && tests.empty() && test_count == 0; }
};

struct ReturnRequirements {
  std::string test;            // the owner of the drain
  std::size_t group_size = 1;  // the node count of the case that failed
  RequiredPasses additional;
  std::string message;          // the reason's message, without the markers for `additional`
  std::string variant_message;  // `message` without the group size; starts with the variant's label, if there is one

  // Whether `task` is the variant that owns the drain.
  [[nodiscard]] bool is_owner_variant(const Task& task) const;
  // Whether a case of `task` on `node_count` nodes repeats the case that failed.
  [[nodiscard]] bool is_owner_case(const Task& task, std::size_t node_count) const;
  // Tells the user which test the return requires, and how to select it.
  [[nodiscard]] std::string format_hint() const;
};

// Returns the requirements of `required` that `passed_case_ids` do not satisfy.
RequiredPasses get_unmet_requirements(RequiredPasses required, const Plan& plan, const ClusterResults& results,
                                      const CaseIds& passed_case_ids);

// Tells the user about the first kind of requirement in `unmet`, which must not be empty.
std::string format_unmet_requirements(const RequiredPasses& unmet);

// The encoding, in drain_reason_v1.cpp. The reasons of drained nodes are stored data that every later release must
// read.

ReturnRequirements parse_return_requirements(std::string_view drain_reason);
// Returns the message for a drain by `test`: `message`, preceded by markers for the requirements that it does not
// imply.
std::string encode_return_requirements(const std::string& test, const std::string& message,
                                       const RequiredPasses& required);
// Returns `message`, preceded by the marker for `group_size` if that is greater than 1.
std::string encode_group_size(std::size_t group_size, const std::string& message);
std::string encode_variant_label(const Task& task);
Strings encode_comparisons(const std::set<RequiredComparison>& comparisons);

}  // namespace slurm_rt
