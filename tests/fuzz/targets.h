// The fuzz targets and their helpers. A target accepts arbitrary bytes and may reject them with a UsageError. Any other
// exception is a failure.
#pragma once

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"

namespace slurm_rt::fuzz {

void fuzz_hostlist(std::string_view input);
void fuzz_state_filter(std::string_view input);
void fuzz_constraint(std::string_view input);
void fuzz_sbatch_options(std::string_view input);
void fuzz_units(std::string_view input);
void fuzz_template(std::string_view input);
void fuzz_suite_file(std::string_view input);
void fuzz_health_file(std::string_view input);
void fuzz_nhc_import(std::string_view input);
void fuzz_slurm_conf(std::string_view input);
void fuzz_journal(std::string_view input);
void fuzz_result_records(std::string_view input);
void fuzz_kernel_file(std::string_view input);

// Throws std::logic_error with `invariant` as its message if `condition` is false.
void assert_invariant(bool condition, const char* invariant);

// Returns a temporary directory that is removed when the process exits.
const fs::path& get_temp_directory();
// Writes the file `name` in that directory, and returns its path.
fs::path write_temp_file(const std::string& name, std::string_view content);

// Runs `action`, whose input is known to be valid, and turns a UsageError into a failure.
template <class Action>
auto assert_accepted(Action&& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace slurm_rt::fuzz
