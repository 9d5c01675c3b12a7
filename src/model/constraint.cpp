#include "slurm_rt/model/constraint.h"

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kOperatorCharacters = "&|,()[]*";

std::string_view take_feature_name(std::string_view& rest) {
  const auto word = rest.substr(0, rest.find_first_of(kOperatorCharacters));
  rest.remove_prefix(word.size());
  return word;
}

}  // namespace

Constraint::Constraint(std::string_view text) {
  try {
    if (text.contains('!')) throw UsageError("Slurm has no negation; use --exclude");
    // Removes the spaces around operators, which Slurm rejects.
    for (const auto& token : split(text, " \t\r\n")) {
      if (!text_.empty() && !kOperatorCharacters.contains(text_.back()) && !kOperatorCharacters.contains(token[0])) {
        throw UsageError("join features with & or |");
      }
      text_ += token;
    }
    std::string_view rest = text_;
    operands_ = parse_operands(rest, "");
    if (!rest.empty()) throw UsageError("unexpected '{}'", rest[0]);
  } catch (const UsageError& error) {
    throw UsageError("bad constraint '{}': {}", sanitize_text(text, 200), error.what());
  }
}

std::vector<Constraint::Operand> Constraint::parse_operands(std::string_view& rest, std::string_view open_groups) {
  std::vector<Operand> operands;
  for (char preceding_operator = '&';; rest.remove_prefix(1)) {
    Operand operand{.preceding_operator = preceding_operator};
    if (rest.starts_with('(') || rest.starts_with('[')) {
      const char bracket = rest[0];
      if (open_groups.ends_with('(') || (bracket == '[' && !open_groups.empty())) {
        throw UsageError("Slurm does not nest '{}' there", bracket);
      }
      rest.remove_prefix(1);
      operand.group = parse_operands(rest, std::string(open_groups) + bracket);
      if (!rest.starts_with(bracket == '(' ? ')' : ']')) throw UsageError("a '{}' is never closed", bracket);
      rest.remove_prefix(1);
    } else {
      operand.feature = take_feature_name(rest);
      if (operand.feature.empty()) throw UsageError("a feature is missing");
    }
    if (rest.starts_with('*')) {
      rest.remove_prefix(1);
      if (parse_integer(take_feature_name(rest)).value_or(0) < 1) throw UsageError("a count must follow '*'");
    }
    operands.push_back(std::move(operand));
    if (rest.empty() || !std::string_view("&|,").contains(rest[0])) return operands;
    preceding_operator = rest[0];
  }
}

bool Constraint::evaluate_operands(const std::vector<Operand>& operands, const Strings& features) {
  bool result = true;
  for (const auto& operand : operands) {
    const bool is_met =
        operand.feature.empty() ? evaluate_operands(operand.group, features) : contains(features, operand.feature);
    result = operand.preceding_operator == '|' ? result || is_met : result && is_met;
  }
  return result;
}

bool Constraint::matches(const Strings& features) const {
  return evaluate_operands(operands_, features);
}

Strings Constraint::get_features() const {
  Strings names;
  for (const auto& operand : split(text_, "&|,()[]")) {
    if (operand[0] != '*') names.push_back(operand.substr(0, operand.find('*')));
  }
  return names;
}

}  // namespace slurm_rt
