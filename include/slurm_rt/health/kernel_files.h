// Reads /proc and /sys, or a copy of them under another root directory.
#pragma once

#include <cerrno>
#include <map>

#include "slurm_rt/base/strings.h"

namespace slurm_rt::health {

struct Mount {
  std::string source;
  std::string type;
  std::string options;
};

struct CpuTopology {
  int socket_count = 0;
  int core_count = 0;
  int thread_count = 0;
};

// Each `path` is absolute and excludes the root. The mount table, /proc/meminfo and the online CPUs are cached.
class KernelFiles {
 public:
  explicit KernelFiles(std::string root = "") : root_(std::move(root)) {}

  [[nodiscard]] std::string resolve_path(std::string_view path) const { return root_ + std::string(path); }
  [[nodiscard]] std::string read_required_file(std::string_view path) const;  // throws SystemError

  // These return nullopt or an empty value for an unreadable path: devices can be removed, and some attributes exist
  // only while a link is up.
  [[nodiscard]] std::optional<std::string> read_optional_file(std::string_view path) const;
  [[nodiscard]] std::string read_first_block(std::string_view path) const;       // up to 4 KiB, in one read()
  [[nodiscard]] std::string read_attribute(std::string_view path) const;         // the first block, trimmed
  [[nodiscard]] std::optional<double> read_number(std::string_view path) const;  // the first word
  [[nodiscard]] Strings list_directory(std::string_view path) const;             // in natural order

  // Returns the topmost mount of each mount point.
  const std::map<std::string, Mount>& get_mounts();
  void invalidate_mounts() { mounts_.clear(); }

  double get_meminfo_bytes(std::string_view field);
  const std::vector<int>& get_online_cpus();
  CpuTopology read_cpu_topology();
  [[nodiscard]] int count_numa_nodes() const;

 private:
  std::string root_;
  std::map<std::string, Mount> mounts_;
  std::string meminfo_;
  std::vector<int> online_cpus_;
};

// A permission error does not indicate a faulty file system: root is often squashed, and FUSE denies other users.
inline bool is_permission_error(int error) {
  return error == EACCES || error == EPERM;
}

}  // namespace slurm_rt::health
