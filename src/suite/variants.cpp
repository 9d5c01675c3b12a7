#include "variants.h"

#include <algorithm>
#include <set>

#include "condition.h"
#include "matrix.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

// The keys that determine the set of variants. An override cannot change them.
const Strings& get_identity_keys() {
  static const Strings keys = {"name", "matrix", "exclude", "tags", "depends_on", "override"};
  return keys;
}

// A [[test]] table. Its variants share it, to resolve themselves for a NodeContext.
struct TestDefinition {
  TomlValue table;
  std::shared_ptr<const SuiteContext> context;
};

VariableScope make_scope(const TomlValue& table, const Combination& combination, const SuiteContext& context,
                         const NodeContext* node) {
  VariableScope scope(node, table);
  if (const TomlValue* vars = table.find("vars")) {
    for (const auto& variable : vars->items) scope.define_variable(variable.key, variable);
  }
  for (const auto& entry : combination) scope.define_variable(entry.key, entry);
  scope.define_settings(context.settings);
  return scope;
}

// Returns the overrides whose condition has no false term in `scope`. If `targets` is not null, appends to it the
// targets of those that are not optional.
std::vector<const TomlValue*> select_overrides(TableReader& test, const VariableScope& scope,
                                               std::vector<OverrideSelectors>* targets = nullptr) {
  std::vector<const TomlValue*> selected;
  test.for_each_table("override", [&](TableReader& reader) {
    reader.require_key("when");
    const bool is_optional = reader.read_boolean("optional").value_or(false);
    reader.read_table("when", [&](TableReader& when) {
      if (!evaluate_condition(when, scope).unmet_terms.empty()) return;
      selected.push_back(&reader.get_table());
      if (targets != nullptr && !is_optional) targets->push_back(read_override_targets(when, scope));
    });
    for (const auto& item : reader.get_table().items) {
      reader.take_value(item.key);  // validated after the merge
      if (std::ranges::contains(get_identity_keys(), item.key))
        reader.add_error(item.key, fmt::format("an override cannot change '{}'", item.key));
    }
  });
  return selected;
}

// If `with_values` is false, variables are defined but their values are unknown.
Test read_merged_test(const TestDefinition& definition, const std::vector<const TomlValue*>& overrides,
                      const Combination& combination, const NodeContext* node, ErrorList& errors,
                      bool with_values = true) {
  TomlValue merged;
  if (!overrides.empty()) {
    std::ranges::copy_if(definition.table.items, std::back_inserter(merged.items),
                         [](const TomlValue& item) { return !std::ranges::contains(get_identity_keys(), item.key); });
  }
  for (const TomlValue* override_table : overrides) merged.merge_from(*override_table);
  const TomlValue& table = overrides.empty() ? definition.table : merged;
  VariableScope scope = make_scope(table, combination, *definition.context, node);
  if (!with_values) scope.clear_values();
  TableReader reader(table, errors, make_expander(scope));
  for (const auto& key : get_identity_keys()) reader.take_value(key);
  if (!overrides.empty()) {
    reader.take_value("when");
    reader.take_value("optional");
  }
  reader.for_each_entry("vars", [](const TomlValue&) {});  // only checks that it is a table
  return read_test(reader, scope, *definition.context);
}

Test resolve_test(const TestDefinition& definition, const Combination& combination, const NodeContext& node) {
  ErrorList errors;
  const VariableScope scope = make_scope(definition.table, combination, *definition.context, &node);
  TableReader reader(definition.table, errors, make_expander(scope));
  reader.allow_unknown_keys();
  Test test = read_merged_test(definition, select_overrides(reader, scope), combination, &node, errors);
  errors.throw_if_any();
  return test;
}

// Validates the overrides that are not in `selected`, because another --set may select them. The current values of the
// variables may be invalid for them, so none are used.
void check_unselected_overrides(const TestDefinition& definition, const std::set<const TomlValue*>& selected,
                                const Combination& combination, ErrorList& errors) {
  const TomlValue* overrides = definition.table.find("override");
  if (overrides == nullptr || overrides->type != TomlValue::Type::list) return;
  for (const auto& override_table : overrides->items) {
    if (override_table.type == TomlValue::Type::table && !selected.contains(&override_table))
      read_merged_test(definition, {&override_table}, combination, nullptr, errors, /*with_values=*/false);
  }
}

bool is_excluded(TableReader& test, const VariableScope& scope) {
  bool excluded = false;
  test.for_each_table("exclude", [&](TableReader& reader) {
    const auto [unmet_terms, is_known] = evaluate_condition(reader, scope);
    if (!is_known)
      reader.add_error("exclude", "'exclude' reads only the matrix and variables; for nodes, use 'requires'");
    excluded = excluded || (is_known && unmet_terms.empty());
  });
  return excluded;
}

// Reads a list that is needed before any node is known, so its items cannot use node attributes.
Strings read_node_independent_strings(TableReader& test, std::string_view key) {
  Strings strings = test.read_strings(key);
  const TomlValue* list = test.take_value(key);
  if (list != nullptr && strings.size() < list->items.size() && test.get_errors().empty()) {
    test.add_error(key, fmt::format("'{}' cannot depend on the node or partition", key));
  }
  return strings;
}

}  // namespace

std::vector<Variant> expand_test(TomlValue table, const std::shared_ptr<const SuiteContext>& context,
                                 ExpansionLimit& limit, ErrorList& errors) {
  // An axis named `environment` is the default for the key `environment`.
  if (const TomlValue* matrix = table.find("matrix"); matrix != nullptr && !table.find("environment")) {
    if (const TomlValue* axis = matrix->find("environment")) {
      table.items.push_back({.type = TomlValue::Type::string,
                             .key = axis->key,
                             .text = "{{environment}}",
                             .file = axis->file,
                             .line = axis->line});
    }
  }
  const auto definition =
      std::make_shared<const TestDefinition>(TestDefinition{.table = std::move(table), .context = context});
  TableReader unexpanded_reader(definition->table, errors);
  unexpanded_reader.allow_unknown_keys();
  check_axis_values(definition->table, context->settings, errors);

  std::vector<Variant> variants;
  std::set<const TomlValue*> selected;
  const auto combinations = expand_matrix(unexpanded_reader, *context, limit);
  for (const auto& combination : combinations) {
    const VariableScope scope = make_scope(definition->table, combination, *context, nullptr);
    TableReader reader(definition->table, errors, make_expander(scope));
    reader.allow_unknown_keys();
    if (is_excluded(reader, scope)) continue;
    Variant variant{.name = read_name(reader),
                    .tags = read_node_independent_strings(reader, "tags"),
                    .depends_on = read_node_independent_strings(reader, "depends_on"),
                    .origin = definition->table.get_location()};
    if (variant.name.empty() && errors.empty())
      reader.add_error("name", "'name' cannot depend on the node or partition");
    for (const auto& entry : combination) variant.parameters.emplace_back(entry.key, format_label(entry));
    variant.resolve = [definition, combination](const NodeContext& node) {
      return resolve_test(*definition, combination, node);
    };
    variant.fixed_options = read_merged_test(*definition, {}, combination, nullptr, errors).job.options;
    for (const TomlValue* override_table : select_overrides(reader, scope, &variant.override_selectors)) {
      selected.insert(override_table);
      variant.fixed_options.intersect_with(
          read_merged_test(*definition, {override_table}, combination, nullptr, errors).job.options);
    }
    for (auto& targets : variant.override_selectors)
      std::erase_if(targets.partitions,
                    [&](const std::string& name) { return std::ranges::contains(context->site_partitions, name); });
    variants.push_back(std::move(variant));
  }
  if (!combinations.empty()) check_unselected_overrides(*definition, selected, combinations[0], errors);
  // With --set, an empty result is valid: the setting may select only excluded combinations.
  if (variants.empty() && !combinations.empty() && context->settings.empty())
    unexpanded_reader.add_error("exclude", "'exclude' leaves no variant");
  return variants;
}

}  // namespace slurm_rt
