#include "matrix.h"

#include <algorithm>

#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxCombinationCount = 10'000;

// Returns the entries of `axis`. If --set assigns it, returns only the entry with that label or, if there is none and
// the entries are not tables, a new entry with the assigned text.
std::vector<TomlValue> select_axis_entries(const TomlValue& axis, const SuiteContext& context) {
  require_variable_name(axis.key);
  if (axis.type != TomlValue::Type::list || axis.items.empty())
    throw UsageError("'{}' must be a list with some values", axis.key);
  Strings labels;
  std::set<std::string> seen_labels;
  for (const auto& entry : axis.items) {
    labels.push_back(format_label(entry));
    if (!seen_labels.insert(labels.back()).second) throw UsageError("'{}' lists '{}' twice", axis.key, labels.back());
  }
  const auto setting = context.settings.find(axis.key);
  if (setting == context.settings.end()) return axis.items;
  const auto match = std::ranges::find(labels, setting->second);
  if (match != labels.end()) return {axis.items[match - labels.begin()]};
  if (axis.items[0].type == TomlValue::Type::table) {
    throw UsageError("--set {}: there is no entry '{}'; {}", axis.key, setting->second,
                     format_suggestion(setting->second, labels));
  }
  TomlValue new_entry = axis.items[0];
  new_entry.text = setting->second;
  return {new_entry};
}

// Returns an upper bound on the values read to validate one variant. The test, with one entry per axis, is read once,
// and once more for each override.
std::size_t count_variant_values(const TomlValue& test, const std::vector<std::vector<TomlValue>>& axes) {
  std::size_t value_count = 0;
  for (const auto& item : test.items) {
    if (item.key != "matrix" && item.key != "override") value_count += count_values(item);
  }
  for (const auto& axis : axes) {
    std::size_t max_entry_count = 0;
    for (const auto& entry : axis) max_entry_count = std::max(max_entry_count, count_values(entry));
    value_count += max_entry_count;
  }
  const TomlValue* overrides = test.find("override");
  return overrides == nullptr ? value_count : value_count * (1 + overrides->items.size()) + count_values(*overrides);
}

}  // namespace

std::vector<Combination> expand_matrix(TableReader& reader, const SuiteContext& context, ExpansionLimit& limit) {
  std::vector<std::vector<TomlValue>> axes;
  double combination_count = 1;
  reader.for_each_entry("matrix", [&](const TomlValue& axis) {
    axes.push_back(select_axis_entries(axis, context));
    combination_count *= static_cast<double>(axes.back().size());
  });
  if (combination_count > kMaxCombinationCount) {
    reader.add_error("matrix", fmt::format("the matrix has {:.0f} combinations, and the limit is {}; split the test",
                                           combination_count, kMaxCombinationCount));
    for (auto& axis : axes) axis.resize(1);  // the rest of the test is still validated
    combination_count = 1;
  }
  const std::size_t value_count =
      static_cast<std::size_t>(combination_count) * count_variant_values(reader.get_table(), axes);
  if (!limit.try_add_values(value_count, reader.get_table())) return {};
  std::vector<Combination> combinations(1);
  for (const auto& axis : axes) {
    std::vector<Combination> extended;
    for (auto& combination : combinations) {
      for (std::size_t i = 0; i + 1 < axis.size(); ++i) extended.emplace_back(combination).push_back(axis[i]);
      extended.emplace_back(std::move(combination)).push_back(axis.back());
    }
    combinations = std::move(extended);
  }
  return combinations;
}

}  // namespace slurm_rt
