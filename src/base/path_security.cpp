#include "slurm_rt/base/path_security.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Opens a path one component at a time, so that each check applies to the file that is then used.
struct PathWalker {
  bool checks_all_components;  // if false, only links are checked
  bool creates_missing = false;
  int remaining_link_count = 40;
  FileDescriptor current = open_file("/", O_PATH);
  fs::path current_path = "/";
  struct stat status{};

  void follow_path(const fs::path& path) {
    for (const auto& name : path) {
      if (!name.empty()) enter_component(name);
    }
  }

  void enter_component(const fs::path& name) {
    const fs::path component_path = current_path / name;
    const auto open_next = [&] {
      return FileDescriptor(openat(current.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    };
    FileDescriptor next = open_next();
    if (!next && errno == ENOENT && creates_missing &&
        (mkdirat(current.get(), name.c_str(), 0755) == 0 || errno == EEXIST)) {
      next = open_next();
    }
    if (!next || fstat(next.get(), &status) != 0)
      throw SystemError("cannot open {}: {}", component_path.string(), format_errno());
    const bool is_link = S_ISLNK(status.st_mode);
    if ((is_link || checks_all_components) && status.st_uid != 0 && status.st_uid != geteuid()) {
      throw UsageError("{} belongs to user {}, who could change it; give it to root", component_path.string(),
                       status.st_uid);
    }
    if (is_link) {
      follow_path(read_link_target(next, component_path));
      return;
    }
    // In a sticky directory, such as /tmp, a user cannot replace another user's entry.
    const bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    if (checks_all_components && !is_sticky) require_only_owner_writes(component_path);
    current = std::move(next);
    current_path = component_path;
  }

  void require_only_owner_writes(const fs::path& component_path) const {
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return;
    throw UsageError("other users can write {0}; run chmod go-w {0}", component_path.string());
  }

  fs::path read_link_target(const FileDescriptor& link, const fs::path& component_path) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = readlinkat(link.get(), "", target.data(), target.size());
    if (size < 0 || --remaining_link_count < 0) throw SystemError("cannot follow the link {}", component_path.string());
    return std::string(target.data(), size);
  }
};

void walk_trusted_path(const fs::path& path, bool creates_missing) {
  PathWalker walker{.checks_all_components = true, .creates_missing = creates_missing};
  walker.follow_path(fs::absolute(path));
  walker.require_only_owner_writes(walker.current_path);
}

}  // namespace

void require_trusted_path(const fs::path& path) {
  walk_trusted_path(path, false);
}

void create_trusted_directory(const fs::path& path) {
  walk_trusted_path(path, true);
}

void write_file_in_untrusted_directory(const fs::path& path, std::string_view bytes, mode_t mode) {
  PathWalker walker{.checks_all_components = false};
  walker.follow_path(fs::absolute(path).parent_path());
  try {
    write_file_atomically(fs::path("/proc/self/fd") / std::to_string(walker.current.get()) / path.filename(), bytes,
                          mode);
  } catch (const SystemError& error) {
    throw SystemError("cannot replace {}: {}", path.string(), error.what());
  }
}

}  // namespace slurm_rt
