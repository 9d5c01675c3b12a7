#pragma once

// The parser and evaluator of Slurm's --constraint expressions.

#include <vector>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// An expression over node features, evaluated as the controller does: strictly left to right, with no negation.
class Constraint {
 public:
  explicit Constraint(std::string_view text);  // throws UsageError

  // Evaluates the expression for one node's `features`. A counted feature, "a*2", requires that the node has "a".
  [[nodiscard]] bool matches(const Strings& features) const;
  [[nodiscard]] Strings get_features() const;
  [[nodiscard]] const std::string& get_text() const { return text_; }

  // Returns whether the expression constrains a job's nodes as a set: "[a|b]" or "a*2".
  [[nodiscard]] bool is_multi_node() const { return text_.find_first_of("[*") != std::string::npos; }

 private:
  struct Operand {
    char preceding_operator = '&';
    std::string feature;  // empty for a group
    std::vector<Operand> group;
  };
  // Consumes operands from the start of `rest`. `open_groups` has the opening bracket of each enclosing group.
  static std::vector<Operand> parse_operands(std::string_view& rest, std::string_view open_groups);
  static bool evaluate_operands(const std::vector<Operand>& operands, const Strings& features);

  std::string text_;
  std::vector<Operand> operands_;
};

}  // namespace slurm_rt
