#include "slurm_rt/policy/return_requirements.h"

#include <fmt/format.h>

#include <algorithm>

#include "slurm_rt/policy/drain_reason.h"

namespace slurm_rt {
namespace {

// Whether the test passed, and every one of its passing cases included the comparison.
bool was_compared(const RequiredComparison& comparison, const Plan& plan, const ClusterResults& results,
                  const CaseIds& passed_case_ids) {
  const bool needs_peers = comparison.baseline == RequiredComparison::Baseline::peers;
  bool has_passed = false;
  for (const CaseId id : passed_case_ids) {
    if (comparison.test != "*" && comparison.test != encode_owner_name(plan.get_case_task(id).name)) continue;
    const CaseResult& result = results.cases[id];
    if (needs_peers ? result.peer_comparison_skipped : result.history_comparison_skipped) return false;
    has_passed = true;
  }
  return has_passed;
}

}  // namespace

bool ReturnRequirements::is_owner_variant(const Task& task) const {
  if (task.role != Task::Role::test || encode_owner_name(task.name) != test) return false;
  if (!variant_message.starts_with(task.name + "[")) return true;
  const std::string prefix = task.get_label() + ": ";
  if (variant_message.contains("]: ")) return variant_message.starts_with(prefix);
  // The reason was truncated inside the label. Its last bytes are the truncation mark.
  constexpr std::size_t kMinComparedBytes = 100;
  constexpr std::size_t kIgnoredBytes = 8;
  const std::size_t compared_bytes =
      std::max(variant_message.size(), kMinComparedBytes + kIgnoredBytes) - kIgnoredBytes;
  return variant_message.starts_with(prefix.substr(0, compared_bytes));
}

bool ReturnRequirements::is_owner_case(const Task& task, std::size_t node_count) const {
  return node_count == group_size && is_owner_variant(task);
}

std::string ReturnRequirements::format_hint() const {
  const std::size_t label_end = variant_message.find("]: ");
  const bool has_label = variant_message.starts_with(test + "[") && label_end != std::string::npos;
  return fmt::format("its return takes a pass of {} {}",
                     sanitize_text(has_label ? variant_message.substr(0, label_end + 1) : test),
                     group_size > 1 ? fmt::format("with --group {}", group_size) : "on the node alone");
}

RequiredPasses get_unmet_requirements(RequiredPasses required, const Plan& plan, const ClusterResults& results,
                                      const CaseIds& passed_case_ids) {
  std::set<std::string> passed_labels;
  for (const CaseId id : passed_case_ids) passed_labels.insert(encode_variant_label(plan.get_case_task(id)));
  std::erase_if(required.tests, [&](const std::string& label) { return passed_labels.contains(label); });
  if (passed_labels.size() >= required.test_count) required.test_count = 0;
  std::erase_if(required.comparisons, [&](const RequiredComparison& comparison) {
    return was_compared(comparison, plan, results, passed_case_ids);
  });
  return required;
}

std::string format_unmet_requirements(const RequiredPasses& unmet) {
  if (!unmet.tests.empty()) {
    return fmt::format("it also failed {}; its return takes a pass of each",
                       sanitize_text(join({unmet.tests.begin(), unmet.tests.end()}, ", ")));
  }
  if (unmet.test_count > 0) return fmt::format("it failed {} tests; its return takes all of them", unmet.test_count);
  return fmt::format(
      "it was an outlier, and was not compared again ({}); run that test with 5 idle like nodes selected for peers, or "
      "with the same history and --set, or resume it with scontrol",
      sanitize_text(join(encode_comparisons(unmet.comparisons), ", ")));
}

}  // namespace slurm_rt
