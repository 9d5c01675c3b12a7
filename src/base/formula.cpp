#include "slurm_rt/base/formula.h"

#include <muParser.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <map>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// muparser would parse "a = 5" as an assignment, which is always a mistyped comparison here.
void reject_assignment(const std::string& formula) {
  for (auto offset = formula.find('='); offset != std::string::npos; offset = formula.find('=', offset + 1)) {
    const bool ends_operator = offset > 0 && std::string_view("<>=!").contains(formula[offset - 1]);
    if (!ends_operator && formula[offset + 1] != '=')
      throw UsageError("bad formula '{}': write == to compare", formula);
  }
}

// muparser's own reader builds a string stream for each number.
int read_number(const char* text, int* position, double* value) {
  if (std::isdigit(static_cast<unsigned char>(text[0])) == 0) return 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), *value);
  if (error != std::errc()) return 0;
  *position += static_cast<int>(end - text);
  return 1;
}

// Building a parser costs far more than a formula does, so each thread keeps one.
struct FormulaEvaluator {
  mu::Parser parser;
  std::optional<std::string> parsed_formula;  // the formula that the parser holds
  std::map<std::string, double> variables;

  FormulaEvaluator() {
    parser.SetVarFactory(
        +[](const char* name, void* self) { return &static_cast<FormulaEvaluator*>(self)->variables[name]; }, this);
    parser.AddValIdent(read_number);
    parser.DefineNameChars("0123456789_.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    parser.DefineFun("floor", +[](double x) { return std::floor(x); });
    parser.DefineFun("ceil", +[](double x) { return std::ceil(x); });
    parser.DefineFun("round", +[](double x) { return std::round(x); });
    parser.DefineOprt("%", +[](double x, double y) { return std::fmod(x, y); }, mu::prMUL_DIV);
    parser.DefineOprt("//", +[](double x, double y) { return std::floor(x / y); }, mu::prMUL_DIV);
  }

  void parse_formula(const std::string& formula) {
    reject_assignment(formula);
    parsed_formula.reset();
    parser.ClearVar();
    variables.clear();
    parser.SetExpr(formula);
    parser.Eval();  // the first evaluation parses the formula and creates its variables
    parsed_formula = formula;
  }

  double evaluate_with_variables(const std::string& formula,
                                 const std::function<double(const std::string&)>& get_variable) {
    try {
      if (formula != parsed_formula) parse_formula(formula);
      for (auto& [name, value] : variables) value = get_variable(name);
      const double result = parser.Eval();
      if (parser.GetNumResults() != 1) throw UsageError("bad formula '{}': a comma only separates arguments", formula);
      return result;
    } catch (const mu::ParserError& error) {
      throw UsageError("bad formula '{}': {}", formula, error.GetMsg());
    }
  }
};

}  // namespace

double evaluate_formula(const std::string& formula, const std::function<double(const std::string&)>& get_variable) {
  thread_local FormulaEvaluator evaluator;
  return evaluator.evaluate_with_variables(formula, get_variable);
}

Strings get_formula_variables(const std::string& formula) {
  Strings names;
  evaluate_formula(formula, [&](const std::string& name) {
    names.push_back(name);
    return 1.0;
  });
  return names;
}

}  // namespace slurm_rt
