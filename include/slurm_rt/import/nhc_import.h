#pragma once

// Converts the configuration of LBNL Node Health Check (NHC) to a health file.

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/strings.h"

namespace slurm_rt::health {

struct NhcImportResult {
  std::string toml;  // a health.toml, with each line of the input as a comment
  std::size_t check_count = 0;
  Strings errors;  // one for each line that was converted in part or not at all
  Strings notes;   // information that requires no action
};

// Converts `text`, the content of the nhc.conf `file`, without executing any of it. Throws UsageError if `text` is not
// plain text, has no check, or has too many.
NhcImportResult import_nhc(std::string_view text, const std::string& file);

}  // namespace slurm_rt::health
