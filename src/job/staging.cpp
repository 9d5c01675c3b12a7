#include "staging.h"

#include "local_srun.sh.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Returns the path for `source` in `directory`. Removes any entry at that path, so that no write follows a link.
fs::path clear_target(const fs::path& source, const fs::path& directory) {
  fs::path target = directory / source.filename();
  fs::remove_all(target);
  return target;
}

// A file or directory to stage. A copied link to a path under `root` becomes relative, so it points into the copy.
struct StagedItem {
  fs::path path;
  fs::path root;
  bool is_user_file = false;  // false for the output of a build
};

void copy_link(const fs::path& source, const fs::path& target, const fs::path& root) {
  fs::path link_target = fs::read_symlink(source);
  if (link_target.is_absolute()) {
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(link_target, error);
    const fs::path relative_to_root = resolved.lexically_relative(fs::canonical(root));
    if (!error && *relative_to_root.begin() != "..")
      link_target = resolved.lexically_relative(fs::canonical(source.parent_path()));
  }
  fs::create_symlink(link_target, target);
}

// Copies are writable, so that sources from a read-only file system can be built. Skips `run_directory`, which may be
// inside a source directory.
void copy_tree(const StagedItem& item, const fs::path& target, const fs::path& run_directory) {
  const fs::path& source = item.path;
  const fs::file_status status = item.is_user_file ? fs::status(source) : fs::symlink_status(source);
  if (fs::is_symlink(status)) {
    copy_link(source, target, item.root);
  } else if (!fs::is_directory(status)) {
    fs::copy_file(source, target);
    fs::permissions(target, fs::perms::owner_write, fs::perm_options::add);
    fs::last_write_time(target, fs::last_write_time(source));  // otherwise make would rebuild generated files
  } else if (!fs::equivalent(source, run_directory)) {
    fs::create_directory(target);
    for (const auto& entry : fs::directory_iterator(source))
      copy_tree({.path = entry, .root = item.root}, target / entry.path().filename(), run_directory);
  }
}

void stage_local_srun(const RunDirectory& run_directory) {
  if (fs::exists(get_local_bin_directory(run_directory) / "srun")) return;
  create_directories_or_throw(get_local_bin_directory(run_directory));
  write_file_atomically(get_local_bin_directory(run_directory) / "srun", kEmbeddedLocalSrun, 0777);
}

}  // namespace

fs::path get_local_bin_directory(const RunDirectory& run_directory) {
  return run_directory.get_path() / "bin";
}

bool is_large_stage(const fs::path& directory) {
  constexpr std::size_t kMaxFileCount = 100;
  constexpr std::uintmax_t kMaxBytes = 2 << 20;
  std::size_t file_count = 0;
  std::uintmax_t total_bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    if (fs::is_regular_file(entry->symlink_status(error))) total_bytes += entry->file_size(error);
    if (++file_count > kMaxFileCount || total_bytes > kMaxBytes) return true;
  }
  return false;
}

void stage_task(const RunDirectory& run_directory, std::uint32_t cluster, const Plan& plan, TaskId id) {
  const fs::path directory = run_directory.get_task_directory(cluster, plan, id);
  const Task& task = plan.tasks[id];
  try {
    if (task.spec.local) stage_local_srun(run_directory);
    if (directory == run_directory.get_work_directory() || fs::exists(directory)) return;
    std::vector<StagedItem> items;
    for (const TaskId input : task.inputs) {
      const fs::path build_directory = run_directory.get_task_directory(cluster, plan, input);
      for (const auto& entry : fs::directory_iterator(build_directory))
        items.push_back({.path = entry, .root = build_directory});
    }
    for (const auto& source : task.spec.copy) items.push_back({.path = source, .root = source, .is_user_file = true});
    const bool copies_files = task.role != Task::Role::test || !task.spec.share_files;

    // Renamed when it is complete, so that a crash leaves no partial directory.
    const fs::path temporary_directory = directory.string() + ".draft";
    const fs::path shared_directory = directory.string() + ".shared";
    fs::remove_all(temporary_directory);
    fs::create_directories(temporary_directory);
    for (const auto& item : items) {
      const fs::path target = clear_target(item.path, temporary_directory);
      if (copies_files) {
        copy_tree(item, target, run_directory.get_path());
      } else if (item.is_user_file) {
        fs::create_directories(shared_directory);
        copy_tree(item, clear_target(item.path, shared_directory), run_directory.get_path());
        fs::create_symlink(shared_directory / target.filename(), target);
      } else {
        fs::create_symlink(item.path, target);
      }
    }
    for (const auto& source : task.spec.link) fs::create_symlink(source, clear_target(source, temporary_directory));
    fs::rename(temporary_directory, directory);
  } catch (const fs::filesystem_error& error) {
    throw SystemError("cannot stage {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace slurm_rt
