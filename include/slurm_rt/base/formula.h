#pragma once

// Evaluates arithmetic formulas.

#include <functional>
#include <string>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// Returns the variables that `formula` reads. Throws UsageError for a malformed one.
Strings get_formula_variables(const std::string& formula);

// The result may be infinite or NaN; comparisons give 0 or 1.
double evaluate_formula(const std::string& formula, const std::function<double(const std::string&)>& get_variable);

}  // namespace slurm_rt
