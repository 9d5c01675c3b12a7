#include "config_fallback.h"

#include <unistd.h>

#include "slurm_rt/base/path_security.h"
#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/health/health_file.h"

namespace slurm_rt::health {
namespace {

std::string read_trusted_file(const fs::path& file) {
  require_trusted_path(file);
  return read_file(file, kMaxConfigBytes);
}

// The copy is not under state_dir, which is unknown while `file` is invalid. The ".1" is the format version.
fs::path get_fallback_path(const fs::path& file, const std::string& keep_directory) {
  constexpr std::size_t kMaxFileNameLength = 200;
  const std::string name = join(split(fs::absolute(file).lexically_normal().string(), "/"), "%");
  return fs::path(keep_directory) / "last-good.1" /
         name.substr(name.size() - std::min(name.size(), kMaxFileNameLength));
}

void save_fallback_copy(const fs::path& file, const std::string& text, const Strings& keep_directories, Log& log) {
  std::string error_message;
  for (const auto& keep_directory : keep_directories) {
    const fs::path copy = get_fallback_path(file, keep_directory);
    try {
      if (access(copy.c_str(), F_OK) == 0 && read_trusted_file(copy) == text) return;
      create_trusted_directory(copy.parent_path());
      write_file_atomically(copy, text, 0600);
      return;
    } catch (const Error& error) {
      error_message = error.what();
    }
  }
  log.add_message(LOG_WARNING, "cannot keep a copy of the configuration: " + error_message);
}

}  // namespace

LoadedConfig load_config_with_fallback(const fs::path& file, const Strings& keep_directories, Log& log) {
  try {
    const std::string text = read_trusted_file(file);
    LoadedConfig loaded_config{.config = parse_health_config(text, file.string())};
    save_fallback_copy(file, text, keep_directories, log);
    return loaded_config;
  } catch (const Error& error) {
    log.add_message(LOG_CRIT, fmt::format("REFUSING the configuration {}:\n{}", file.string(), error.what()));
  }
  // A later directory is written only while the earlier ones are not writable, so any of them can have the newest copy.
  fs::path newest_copy;
  auto newest_time = fs::file_time_type::min();
  for (const auto& keep_directory : keep_directories) {
    const fs::path copy = get_fallback_path(file, keep_directory);
    std::error_code error;
    const auto time = fs::last_write_time(copy, error);
    if (error || time <= newest_time) continue;
    newest_copy = copy;
    newest_time = time;
  }
  if (newest_copy.empty()) {
    throw UsageError("NO CHECKS RUN: {} cannot be used, and there is no last good configuration in {}", file.string(),
                     join(keep_directories, " or "));
  }
  log.add_message(LOG_CRIT, "running the last good configuration, " + newest_copy.string());
  return {.config = parse_health_config(read_trusted_file(newest_copy), newest_copy.string()), .is_fallback = true};
}

}  // namespace slurm_rt::health
