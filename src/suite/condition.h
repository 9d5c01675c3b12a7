#pragma once

// Evaluates the conditions of a test: the tables of `requires`, `exclude` and an override's `when`.

#include "slurm_rt/config/table_reader.h"
#include "variable_scope.h"

namespace slurm_rt {

struct ConditionResult {
  Strings unmet_terms;   // a description of each term that is false
  bool is_known = true;  // false if a term reads a node attribute and the scope has no NodeContext
};

// Evaluates each key that is not in `ignored_keys` as one term: `features`, `if`, or a variable with its allowed
// values.
ConditionResult evaluate_condition(TableReader& condition, const VariableScope& scope,
                                   const Strings& ignored_keys = {});

// Returns the clusters, partitions and features that `condition` names. `scope` must have no NodeContext.
OverrideSelectors read_override_targets(TableReader& condition, const VariableScope& scope);

// Adds an error for each value that a condition of `test` requires of a matrix axis, unless the axis or `settings`
// has that value.
void check_axis_values(const TomlValue& test, const Settings& settings, ErrorList& errors);

}  // namespace slurm_rt
