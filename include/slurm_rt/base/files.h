#pragma once

// File operations that report failures as SystemError.

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace slurm_rt {

namespace fs = std::filesystem;

// Owns a file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Each of these throws a SystemError that names `path`.
FileDescriptor open_file(const fs::path& path, int flags, mode_t mode = 0666);
std::string read_file(const fs::path& path, std::size_t max_bytes);
void write_all(int fd, std::string_view bytes, const fs::path& path);
void create_directories_or_throw(const fs::path& path);

// Returns $`variable`/slurm-rt, or ~/`home_relative_default`/slurm-rt if the variable is not an absolute path.
fs::path get_xdg_directory(const char* variable, const char* home_relative_default);

// Readers see the old content or the new, never a partial file.
void write_file_atomically(const fs::path& path, std::string_view bytes, mode_t mode = 0666);
void write_file_atomically(const fs::path& path, const std::function<void(int fd)>& write, mode_t mode = 0666);

}  // namespace slurm_rt
