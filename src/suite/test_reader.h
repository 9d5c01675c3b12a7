#pragma once

// Reads the commands, builds and requirements of one variant.

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/model/site.h"
#include "variable_scope.h"

namespace slurm_rt {

// The definitions that the tests of all suite files share.
struct SuiteContext {
  struct NamedBuild {
    TomlValue table;
    TomlValue file_vars;
  };

  std::map<std::string, NamedBuild> builds;
  std::vector<SiteEnvironment> environments;
  Strings site_partitions;
  Settings settings;
};

// The table of `reader` must already be merged with its defaults and overrides.
Test read_test(TableReader& reader, const VariableScope& scope, const SuiteContext& context);

// Validates `build` on its own, so that errors are reported even if no test uses it.
void check_named_build(const SuiteContext::NamedBuild& build, const SuiteContext& context, ErrorList& errors);

// `scope` must outlive the result.
TableReader::Expander make_expander(const VariableScope& scope);

}  // namespace slurm_rt
