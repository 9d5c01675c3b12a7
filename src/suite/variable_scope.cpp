#include "variable_scope.h"

#include <algorithm>
#include <cmath>

#include "shell_analysis.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/formula.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

constexpr int kMaxExpansionDepth = 16;
constexpr int kMaxSubstitutionCount = 100'000;
constexpr std::size_t kMaxTextBytes = 1 << 20;

// The characters, other than letters and digits, that have no special meaning to the shell.
constexpr std::string_view kSafeCharactersAndSpace = " _.,:/=+@%-";
constexpr std::string_view kSafeCharacters = kSafeCharactersAndSpace.substr(1);

bool is_alphanumeric_or(std::string_view text, std::string_view extra_characters) {
  return std::ranges::all_of(
      text, [&](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || extra_characters.contains(c); });
}

using AttributeGetters = std::map<std::string, std::string (*)(const NodeContext&)>;

const AttributeGetters& get_node_attributes() {
  static const AttributeGetters getters = {
      {"cluster", [](const NodeContext& node) { return node.cluster; }},
      {"partition", [](const NodeContext& node) { return node.partition; }},
      {"node.cpus", [](const NodeContext& node) { return std::to_string(node.node_type.cpus); }},
      {"node.cores", [](const NodeContext& node) { return std::to_string(node.node_type.cores); }},
      {"node.sockets", [](const NodeContext& node) { return std::to_string(node.node_type.sockets); }},
      {"node.memory", [](const NodeContext& node) { return std::to_string(node.node_type.memory_mib); }},
      {"node.gpus", [](const NodeContext& node) { return std::to_string(node.node_type.get_gres_count("gpu")); }},
      {"node.features", [](const NodeContext& node) { return join(node.node_type.features, ","); }},
      {"node.arch", [](const NodeContext& node) { return node.node_type.arch; }}};
  return getters;
}

std::optional<double> parse_operand(const std::string& text) {
  if (text == "false") return 0;
  if (text == "true") return 1;
  return parse_number(text);
}

}  // namespace

void VariableScope::define_variable(const std::string& name, const TomlValue& value) {
  variables_[name] = {.text = format_label(value)};
  if (value.type != TomlValue::Type::table) return;
  for (const auto& item : value.items) define_variable(name + "." + item.key, item);
}

void VariableScope::define_settings(const Settings& settings) {
  for (const auto& [name, text] : settings)
    variables_[name] = {.text = text, .is_external = true, .splits_at_spaces = true};
}

void VariableScope::clear_values() {
  for (auto& [name, variable] : variables_) variable.text.reset();
}

VariableScope::Variable VariableScope::get_variable(const std::string& name) const {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  if (const auto attribute = get_node_attributes().find(name); attribute != get_node_attributes().end())
    return {.text = node_ != nullptr ? std::optional(attribute->second(*node_)) : std::nullopt, .is_external = true};
  if (name == "suite_dir") return {.text = resolve_relative_path(origin_, "."), .is_external = true};
  Strings names;
  for (const auto& variable : variables_) names.push_back(variable.first);
  for (const auto& attribute : get_node_attributes()) names.push_back(attribute.first);
  names.emplace_back("suite_dir");
  throw UsageError("unknown variable '{}'; {}", name,
                   format_suggestion(get_node_attributes().contains("node." + name) ? "node." + name : name, names));
}

void VariableScope::append_variable(const std::string& name, Expansion& output, int depth) const {
  const auto [text, is_external, splits_at_spaces] = get_variable(name);
  if (!text) {
    output.is_known = false;
  } else if (!is_external) {
    if (depth >= kMaxExpansionDepth || ++substitution_count_ > kMaxSubstitutionCount) {
      throw UsageError("the variable '{}' is defined by itself, or through too many others", name);
    }
    append_text(*text, output, depth + 1);
  } else if (output.env != nullptr &&
             !is_alphanumeric_or(*text, splits_at_spaces ? kSafeCharactersAndSpace : kSafeCharacters)) {
    const std::string script = std::string(output.prefix) + output.text;
    if (script.size() > kMaxScriptBytes) {
      throw UsageError("the script is at least {} after variable expansion; the limit is {}",
                       format_bytes(script.size()), format_bytes(kMaxScriptBytes));
    }
    if (!is_alphanumeric_or(*text, kSafeCharactersAndSpace) && may_be_evaluated(*text, script, output.source)) {
      throw UsageError(
          "the value of '{0}' has shell metacharacters, and could run as code here; "
          "pass it in env = {{ NAME = \"{{{{{0}}}}}\" }}, "
          "and write \"$NAME\", with single quotes around any text for another shell",
          name);
    }
    const auto variable = fmt::format("SLURM_RT_TEXT_{}", output.env->size());
    output.env->emplace_back(variable, *text);
    output.text += format_variable_reference(variable, script);
  } else {
    output.text += *text;
  }
}

void VariableScope::append_text(std::string_view text, Expansion& output, int depth) const {
  for (auto open_index = text.find("{{"); open_index != std::string_view::npos; open_index = text.find("{{")) {
    if (text.substr(open_index).starts_with("{{{{")) {
      output.text += text.substr(0, open_index + 2);
      text.remove_prefix(open_index + 4);
      continue;
    }
    if (text.substr(open_index).starts_with("{{{")) ++open_index;  // as in the regex a{{{count}}}
    const auto close_index = text.find("}}", open_index);
    if (close_index == std::string_view::npos)
      throw UsageError("a '{{{{' is never closed; for the text itself write '{{{{{{{{'");
    output.text += text.substr(0, open_index);
    const std::string expression(trim(text.substr(open_index + 2, close_index - open_index - 2)));
    if (variables_.contains(expression) || (is_alphanumeric_or(expression, "_.") && !parse_number(expression))) {
      append_variable(expression, output, depth);
    } else if (const auto value = compute_formula(expression, depth)) {
      output.text += fmt::format("{:.15g}", *value);
    } else {
      output.is_known = false;
    }
    if (output.text.size() > kMaxTextBytes) {
      throw UsageError("the text is at least {} after variable expansion; the limit is {}",
                       format_bytes(output.text.size()), format_bytes(kMaxTextBytes));
    }
    text.remove_prefix(close_index + 2);
  }
  output.text += text;
}

std::optional<std::string> VariableScope::expand_variable(const std::string& name, int depth) const {
  Expansion output;
  append_variable(name, output, depth);
  return output.take_text();
}

std::optional<double> VariableScope::compute_formula(const std::string& formula, int depth) const {
  std::map<std::string, double> values;
  bool is_known = true;
  for (const auto& name : get_formula_variables(formula)) {
    const auto text = expand_variable(name, depth);
    if (!text) {
      is_known = false;
      continue;
    }
    const auto value = parse_operand(*text);
    if (!value) throw UsageError("'{}' needs a number, but {} is '{}'", formula, name, *text);
    values[name] = *value;
  }
  if (!is_known) return std::nullopt;
  const double result = evaluate_formula(formula, [&](const std::string& name) { return values.at(name); });
  if (!std::isfinite(result)) throw UsageError("'{}' has no finite value; does it divide by zero?", formula);
  return result;
}

std::optional<std::string> VariableScope::expand_text(std::string_view text) const {
  Expansion output;
  append_text(text, output, 0);
  return output.take_text();
}

std::optional<std::string> VariableScope::expand_script(std::string_view text, std::string_view prefix,
                                                        std::string_view source, KeyValuePairs& env) const {
  Expansion output{.env = &env, .prefix = prefix, .source = source};
  append_text(text, output, 0);
  return output.take_text();
}

std::string format_label(const TomlValue& value) {
  if (value.is_scalar()) return value.text;
  if (const TomlValue* name = value.find("name")) return format_label(*name);
  return join(format_labels(value.items), value.type == TomlValue::Type::list ? " " : "/");
}

Strings format_labels(std::span<const TomlValue> values) {
  Strings labels;
  for (const auto& value : values) labels.push_back(format_label(value));
  return labels;
}

}  // namespace slurm_rt
