// Version 1 of the encoding of return requirements in a drain reason.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "slurm_rt/policy/drain_reason.h"
#include "slurm_rt/policy/return_requirements.h"

namespace slurm_rt {
namespace {

using ComparisonBaseline = RequiredComparison::Baseline;

constexpr std::string_view kTestsMarker = "(also failed: ";
constexpr std::string_view kComparisonsMarker = "(outlier: ";
constexpr std::string_view kGroupMarker = "in groups of ";
// Together these fit in the part of a message that format_drain_reason() keeps.
constexpr std::size_t kMaxTestListBytes = 70;
constexpr std::size_t kMaxComparisonListBytes = 60;

bool remove_marker(std::string_view& text, std::string_view marker) {
  if (!text.starts_with(marker)) return false;
  text.remove_prefix(marker.size());
  return true;
}

std::string encode_test_list(const RequiredPasses& required) {
  std::string list;
  std::size_t total_count = required.test_count;
  for (const auto& label : required.tests) {
    if (list.size() + label.size() < kMaxTestListBytes) {
      list += (list.empty() ? "" : " ") + label;
    } else {
      total_count = std::max(total_count, required.tests.size() + 1);
    }
  }
  return total_count == 0 ? list : fmt::format("{}; {} in all", list, total_count);
}

std::string encode_comparison_list(const std::set<RequiredComparison>& comparisons) {
  std::string list = join(encode_comparisons(comparisons), " ");
  if (list.size() <= kMaxComparisonListBytes) return list;
  std::set<RequiredComparison> wildcards;
  for (const auto& comparison : comparisons) wildcards.insert({"*", comparison.baseline});
  return join(encode_comparisons(wildcards), " ");
}

}  // namespace

std::string encode_variant_label(const Task& task) {
  std::string label = sanitize_text(task.get_label());
  std::ranges::replace_if(label, [](char byte) { return byte == ' ' || byte == ';' || byte == ')'; }, '_');
  return label;
}

Strings encode_comparisons(const std::set<RequiredComparison>& comparisons) {
  Strings words;
  for (const auto& [test, baseline] : comparisons)
    words.push_back(test + (baseline == ComparisonBaseline::peers ? "/peers" : "/history"));
  std::ranges::sort(words);
  return words;
}

std::string encode_group_size(std::size_t group_size, const std::string& message) {
  return group_size > 1 ? fmt::format("{}{}: {}", kGroupMarker, group_size, message) : message;
}

std::string encode_return_requirements(const std::string& test, const std::string& message,
                                       const RequiredPasses& required) {
  std::string markers;
  if (const std::string list = encode_test_list(required); !list.empty())
    markers = fmt::format("{}{}) ", kTestsMarker, list);
  // A marker shifts the message, and truncation may then remove the text that implies a comparison.
  const std::string unmarked = format_drain_reason({.owner = {DrainOwner::Kind::test, test}, .message = message});
  const auto implied = markers.empty() ? parse_return_requirements(unmarked).additional : RequiredPasses();
  if (!std::ranges::includes(implied.comparisons, required.comparisons))
    markers += fmt::format("{}{}) ", kComparisonsMarker, encode_comparison_list(required.comparisons));
  return markers + message;
}

ReturnRequirements parse_return_requirements(std::string_view drain_reason) {
  const DrainReason reason = parse_drain_reason(drain_reason).value_or(DrainReason());
  ReturnRequirements requirements{.test = reason.owner.name};
  auto& [comparisons, tests, test_count] = requirements.additional;
  std::string_view text = reason.message;
  if (remove_marker(text, kTestsMarker)) {
    std::string_view list = take_until(text, ") ");
    tests.insert_range(split(take_until(list, "; "), " "));
    std::from_chars(list.data(), list.data() + list.size(), test_count);
  }
  if (remove_marker(text, kComparisonsMarker)) {
    for (const auto& word : split(take_until(text, ") "), " ")) {
      comparisons.insert({word.substr(0, word.rfind('/')),
                          word.ends_with("/peers") ? ComparisonBaseline::peers : ComparisonBaseline::history});
    }
  }
  requirements.message = text;
  if (remove_marker(text, kGroupMarker)) {
    const std::string_view size = take_until(text, ": ");
    std::from_chars(size.data(), size.data() + size.size(), requirements.group_size);
  }
  requirements.variant_message = text;
  // In this version, the message of an outlier implies its comparison.
  if (const auto position = text.find(" the median of "); position != std::string_view::npos) {
    const bool is_history = text.substr(position).contains(" past run");
    comparisons.insert({requirements.test, is_history ? ComparisonBaseline::history : ComparisonBaseline::peers});
  }
  return requirements;
}

}  // namespace slurm_rt
