#pragma once

// Finds and reads the site file.

#include "slurm_rt/base/files.h"
#include "slurm_rt/model/site.h"

namespace slurm_rt {

// Returns `explicit_path` if it is not empty, else the user's site file, else the system's, else an empty path.
fs::path find_site_file(const std::string& explicit_path);

// Returns an empty Site for an empty `path`. Throws one UsageError that lists every error.
Site load_site(const fs::path& path);

}  // namespace slurm_rt
