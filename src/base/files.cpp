#include "slurm_rt/base/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/units.h"

namespace slurm_rt {

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

FileDescriptor open_file(const fs::path& path, int flags, mode_t mode) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw SystemError("cannot open {}: {}", path.string(), format_errno());
  return file;
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const FileDescriptor file = open_file(path, O_RDONLY);
  std::string content;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()))) {
    if (count < 0) throw SystemError("cannot read {}: {}", path.string(), format_errno());
    content.append(buffer.data(), count);
    if (content.size() > max_bytes)
      throw SystemError("{} is over the limit of {}", path.string(), format_bytes(max_bytes));
  }
  return content;
}

void write_all(int fd, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) throw SystemError("cannot write {}: {}", path.string(), format_errno());
    bytes.remove_prefix(count);
  }
}

void create_directories_or_throw(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw SystemError("cannot create the directory {}: {}", path.string(), error.message());
}

fs::path get_xdg_directory(const char* variable, const char* home_relative_default) {
  if (const char* base = getenv(variable); base != nullptr && base[0] == '/') return fs::path(base) / "slurm-rt";
  const char* home = getenv("HOME");
  if (const passwd* user = home == nullptr ? getpwuid(getuid()) : nullptr) home = user->pw_dir;
  return fs::path(home != nullptr ? home : "/") / home_relative_default / "slurm-rt";
}

void write_file_atomically(const fs::path& path, std::string_view bytes, mode_t mode) {
  write_file_atomically(path, [&](int fd) { write_all(fd, bytes, path); }, mode);
}

void write_file_atomically(const fs::path& path, const std::function<void(int fd)>& write, mode_t mode) {
  const fs::path temporary_path = fmt::format("{}.{}.tmp", path.string(), getpid());
  unlink(temporary_path.c_str());
  try {
    write(open_file(temporary_path, O_WRONLY | O_CREAT | O_EXCL, mode).get());
    if (rename(temporary_path.c_str(), path.c_str()) != 0)
      throw SystemError("cannot write {}: {}", path.string(), format_errno());
  } catch (const SystemError&) {
    unlink(temporary_path.c_str());
    throw;
  }
}

}  // namespace slurm_rt
