#pragma once

// Heuristic analysis of bash text, which prevents the injection of code through an external value.

#include <string>
#include <string_view>

namespace slurm_rt {

// Returns true if a shell or an interpreter may evaluate `value` when a variable reference is appended to `prefix`, the
// expanded start of a script. `source` is the whole unexpanded script. Errs on the side of true.
bool may_be_evaluated(std::string_view value, std::string_view prefix, std::string_view source);

// Returns the text that, appended to `prefix`, expands to the value of `variable` with no word splitting.
std::string format_variable_reference(std::string_view variable, std::string_view prefix);

}  // namespace slurm_rt
