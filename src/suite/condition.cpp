#include "condition.h"

#include <algorithm>
#include <span>

#include "slurm_rt/config/common_fields.h"
#include "slurm_rt/model/constraint.h"

namespace slurm_rt {
namespace {

// Returns the items of a list, or any other value as a single item.
std::span<const TomlValue> get_alternatives(const TomlValue& term) {
  if (term.type == TomlValue::Type::list) return term.items;
  return {&term, 1};
}

void evaluate_features_term(const std::string& text, const VariableScope& scope, ConditionResult& result) {
  const Constraint constraint(text);
  if (scope.get_node() == nullptr) {
    result.is_known = false;
  } else if (!constraint.matches(scope.get_node()->node_type.features)) {
    result.unmet_terms.push_back("the features " + constraint.get_text());
  }
}

void evaluate_formula_term(const std::string& formula, const VariableScope& scope, ConditionResult& result) {
  const auto value = scope.compute_formula(formula);
  if (!value) {
    result.is_known = false;
  } else if (*value == 0) {
    result.unmet_terms.push_back(formula);
  }
}

void evaluate_variable_term(const std::string& name, const TomlValue& term, const VariableScope& scope,
                            ConditionResult& result) {
  if (term.type == TomlValue::Type::table) {  // TOML parses `node.arch = "x"` as a table
    for (const auto& item : term.items) evaluate_variable_term(name + "." + item.key, item, scope, result);
    return;
  }
  const auto actual = scope.expand_variable(name);
  if (!actual) {
    result.is_known = false;
    return;
  }
  const Strings allowed = format_labels(get_alternatives(term));
  if (std::ranges::contains(allowed, *actual)) return;
  const NodeContext* node = scope.get_node();
  if (name == "partition" && node != nullptr && std::ranges::contains(allowed, node->site_partition)) return;
  if (name == "cluster" && std::ranges::contains(parse_cluster_names(allowed), to_lower(*actual))) return;
  result.unmet_terms.push_back(name + " " + join(allowed, " or "));
}

// `axis_values` are the entries of the axis `name` or, for a name such as "axis.key", that key's value in each entry.
void check_term_values(const std::string& name, const TomlValue& term, const std::vector<TomlValue>& axis_values,
                       const Settings& settings, ErrorList& errors) {
  if (term.type == TomlValue::Type::table) {
    for (const auto& item : term.items) {
      std::vector<TomlValue> key_values;
      for (const auto& entry : axis_values) {
        if (const TomlValue* value = entry.find(item.key)) key_values.push_back(*value);
      }
      if (!key_values.empty()) check_term_values(name + "." + item.key, item, key_values, settings, errors);
    }
    return;
  }
  Strings labels = format_labels(axis_values);
  if (join(labels, " ").contains("{{")) return;  // the values are not known before expansion
  if (settings.contains(name)) labels.push_back(settings.at(name));
  for (const auto& item : get_alternatives(term)) {
    if (const std::string label = format_label(item); !std::ranges::contains(labels, label))
      errors.add_error(item,
                       fmt::format("the matrix has no {} '{}'; {}", name, label, format_suggestion(label, labels)));
  }
}

bool is_variable_term(const TomlValue& term) {
  return term.key != "features" && term.key != "if";
}

}  // namespace

void check_axis_values(const TomlValue& test, const Settings& settings, ErrorList& errors) {
  const TomlValue* matrix = test.find("matrix");
  if (matrix == nullptr) return;
  const auto check_condition = [&](const TomlValue& condition) {
    for (const auto& term : condition.items) {
      const TomlValue* axis = matrix->find(term.key);
      if (axis != nullptr && is_variable_term(term)) check_term_values(term.key, term, axis->items, settings, errors);
    }
  };
  if (const TomlValue* exclusions = test.find("exclude")) {
    for (const auto& exclusion : exclusions->items) check_condition(exclusion);
  }
  if (const TomlValue* overrides = test.find("override")) {
    for (const auto& override_table : overrides->items) {
      if (const TomlValue* when = override_table.find("when")) check_condition(*when);
    }
  }
}

OverrideSelectors read_override_targets(TableReader& condition, const VariableScope& scope) {
  const auto get_allowed_values = [&](const std::string& attribute) {
    const TomlValue* term = condition.get_table().find(attribute);
    // Without a NodeContext, `attribute` has a value only if a variable shadows it.
    return term == nullptr || scope.expand_variable(attribute) ? Strings() : format_labels(get_alternatives(*term));
  };
  OverrideSelectors targets{.origin = condition.get_table().get_location(),
                            .clusters = parse_cluster_names(get_allowed_values("cluster")),
                            .partitions = get_allowed_values("partition")};
  if (const TomlValue* features = condition.take_value("features")) {
    condition.visit_string(*features,
                           [&](const std::string& text) { targets.features = Constraint(text).get_features(); });
  }
  return targets;
}

ConditionResult evaluate_condition(TableReader& condition, const VariableScope& scope, const Strings& ignored_keys) {
  ConditionResult result;
  for (const auto& term : condition.get_table().items) {
    if (std::ranges::contains(ignored_keys, term.key)) continue;
    condition.take_value(term.key);
    if (is_variable_term(term)) {
      condition.get_errors().catch_errors(term, [&] { evaluate_variable_term(term.key, term, scope, result); });
      continue;
    }
    const auto evaluate_term = term.key == "if" ? evaluate_formula_term : evaluate_features_term;
    bool is_evaluated = false;  // stays false if the term is invalid or cannot be expanded yet
    condition.visit_string(term, [&](const std::string& text) {
      evaluate_term(text, scope, result);
      is_evaluated = true;
    });
    if (!is_evaluated) result.is_known = false;
  }
  return result;
}

}  // namespace slurm_rt
