#pragma once

// Ownership and mode checks for code that runs as root. Only root and the effective user are trusted.

#include "slurm_rt/base/files.h"

namespace slurm_rt {

// Throws a UsageError that names the component if another user could change the file, or a link or directory in `path`.
// Throws SystemError if `path` does not exist.
void require_trusted_path(const fs::path& path);

// As require_trusted_path(), but creates missing directories.
void create_trusted_directory(const fs::path& path);

// As write_file_atomically(), in a directory that another user may own. Follows no link that such a user owns.
void write_file_in_untrusted_directory(const fs::path& path, std::string_view bytes, mode_t mode);

}  // namespace slurm_rt
