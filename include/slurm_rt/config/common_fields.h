#pragma once

// Readers of the fields that site, suite and health files have in common.

#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/model/test.h"

namespace slurm_rt {

// Reads the required key `name`. Returns an empty string if it is missing or invalid.
std::string read_name(TableReader& reader);

// Both throw UsageError for invalid input.
int parse_exit_status(const std::string& text);
void require_variable_name(const std::string& name);

// Returns the lower-case names in `lists`, each of which is comma-separated.
Strings parse_cluster_names(const Strings& lists);

Strings read_modules(TableReader& reader);
KeyValuePairs read_env(TableReader& reader);

// Adds the list of sbatch options at `key` to `options`.
void read_job_options(TableReader& reader, std::string_view key, JobOptions& options);

// Returns `path` as an absolute path, relative to the directory of the file that contains `origin`. Expands "~/".
std::string resolve_relative_path(const TomlValue& origin, const std::string& path);

}  // namespace slurm_rt
