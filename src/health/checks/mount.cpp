// The `mount` check: a file system is mounted, responds, and has the expected type, source and options.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

// Forces requests to the file system's server, and triggers an automount. Returns errno, or 0 if the server responded,
// even with a permission error.
int access_file_system(const std::string& path) {
  struct statvfs totals{};
  if (statvfs(path.c_str(), &totals) != 0 && !is_permission_error(errno)) return errno;
  struct statx attributes{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &attributes) != 0) {
    return is_permission_error(errno) ? 0 : errno;
  }
  if (!S_ISDIR(attributes.stx_mode)) return 0;
  const FileDescriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::array<char, 512> entries;  // readdir() would read 32 KiB of a large directory
  const bool is_listed = directory && syscall(SYS_getdents64, directory.get(), entries.data(), entries.size()) >= 0;
  return is_listed || is_permission_error(errno) ? 0 : errno;
}

// Returns nullptr if `path` is not a mount point, or has only an autofs mount.
const Mount* find_mount(KernelFiles& kernel_files, const std::string& path) {
  const auto& mounts = kernel_files.get_mounts();
  auto entry = mounts.find(path);
  std::error_code ignored;
  if (entry == mounts.end()) entry = mounts.find(fs::canonical(path, ignored));
  return entry == mounts.end() || entry->second.type == "autofs" ? nullptr : &entry->second;
}

class MountCheck final : public CheckType {
 public:
  explicit MountCheck(CheckReader& reader) {
    paths_ = reader.read_paths();
    fstype_ = reader.read_pattern("fstype");
    source_ = reader.read_pattern("source");
    reader.for_each_value("options", [&](const std::string& text) {
      const bool is_regex = text.starts_with("re:") || text.starts_with("!re:");
      for (auto& option : split(text, is_regex ? "" : ",")) options_.emplace_back(std::move(option));
    });
  }

  void run(CheckExecution& execution) const override {
    for (const auto& path : paths_) {
      execution.set_wait_target(path);
      const int error = access_file_system(execution.kernel_files.resolve_path(path));
      const Mount* mount = select_mount(execution.kernel_files, path);
      if (mount == nullptr) {
        execution.report_failure("{} is not mounted", path);
      } else if (error != 0) {
        execution.report_failure("{} is mounted but unusable: {}", path, format_errno(error));
      } else {
        check_mount_entry(path, *mount, execution);
      }
    }
  }

 private:
  const Mount* select_mount(KernelFiles& kernel_files, const std::string& path) const {
    const Mount* mount = find_mount(kernel_files, path);
    if (mount == nullptr) {  // access_file_system() may have triggered an automount since the table was cached
      kernel_files.invalidate_mounts();
      mount = find_mount(kernel_files, path);
    }
    // No other file system is ever mounted on the root of an automounter map.
    const auto& mounts = kernel_files.get_mounts();
    return fstype_.get_glob() == "autofs" && mounts.contains(path) ? &mounts.at(path) : mount;
  }

  void check_mount_entry(const std::string& path, const Mount& mount, CheckExecution& execution) const {
    if (!fstype_.matches_text(mount.type)) {
      execution.report_failure("{} is {}, expected {}", path, mount.type, fstype_.get_input());
    }
    if (!source_.matches_text(mount.source)) {
      execution.report_failure("{} is mounted from {}, expected {}", path, mount.source, source_.get_input());
    }
    for (const auto& option : options_) {
      if (option.matches_any(split(mount.options, option.is_regex() ? "" : ","))) continue;
      execution.report_failure("{} is mounted {}, expected {}", path, sanitize_text(mount.options, 60),
                               option.get_input());
    }
    execution.report_pass(fmt::format("{} is mounted ({})", path, mount.type));
  }

  Strings paths_;
  TextPattern fstype_, source_;
  std::vector<TextPattern> options_;
};

}  // namespace

std::unique_ptr<CheckType> read_mount_check(CheckReader& reader) {
  return std::make_unique<MountCheck>(reader);
}

}  // namespace slurm_rt::health
