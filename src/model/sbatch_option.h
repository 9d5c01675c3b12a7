#pragma once

// The table of the sbatch options that slurm-rt supports.

#include <string>
#include <string_view>

namespace slurm_rt {

struct SbatchOption {
  enum class Value { none, optional, required };

  std::string_view name;
  char letter;  // 0 if it has no short form
  Value value;
  std::string (*normalize)(std::string_view input);  // returns the normal form; throws UsageError
};

// `name` is a long name or a letter. Throws UsageError for an option that is unknown or not supported.
const SbatchOption& find_sbatch_option(std::string_view name);

}  // namespace slurm_rt
