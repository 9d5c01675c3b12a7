#include "slurm_rt/journal/run_directory.h"

#include <fmt/chrono.h>

#include <random>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

bool is_run_directory(const fs::path& path) {
  std::error_code error;
  return fs::exists(RunDirectory(path).get_journal_path(), error);
}

// Ids begin with the time in UTC, so the latest sorts last.
fs::path find_latest_run(const fs::path& parent) {
  fs::path latest;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(parent, error)) {
    if (entry.path().filename() > latest.filename() && is_run_directory(entry.path())) latest = entry.path();
  }
  return latest;
}

}  // namespace

fs::path RunDirectory::get_user_runs_directory() {
  return get_xdg_directory("XDG_STATE_HOME", ".local/state") / "runs";
}

std::vector<RunDirectory> RunDirectory::list_runs(const fs::path& path) {
  if (!path.empty() && is_run_directory(path)) return {RunDirectory(fs::canonical(path))};
  std::vector<RunDirectory> runs;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(path, error)) {
    if (is_run_directory(entry.path())) runs.emplace_back(fs::canonical(entry.path()));
  }
  return runs;
}

RunDirectory RunDirectory::create(const fs::path& parent) {
  const double now = to_unix_seconds(get_wall_time());
  const auto seconds = static_cast<std::time_t>(now);
  const auto milliseconds = static_cast<int>((now - static_cast<double>(seconds)) * 1000);
  const auto id =
      fmt::format("{:%Y%m%d-%H%M%S}-{:03}{:03x}", fmt::gmtime(seconds), milliseconds, std::random_device()() % 0x1000);
  RunDirectory directory((fs::absolute(parent.empty() ? get_user_runs_directory() : parent) / id).lexically_normal());
  const std::string name = directory.get_path();
  if (sanitize_text(name, 3000) != name)
    throw UsageError("the run directory's path must be plain UTF-8 text; name another with --run-dir");
  try {
    for (const auto& subdirectory :
         {directory.get_results_directory(), directory.get_work_directory(), directory.get_path() / "scripts"})
      create_directories_or_throw(subdirectory);
  } catch (const SystemError& error) {
    throw UsageError("{}; name another directory with --run-dir", error.what());
  }
  return directory;
}

bool RunDirectory::has_run_id() const {
  return matches_glob("[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]-??????", get_id());
}

RunDirectory RunDirectory::find_run(const std::string& run, const fs::path& parent) {
  const fs::path runs = parent.empty() ? get_user_runs_directory() : parent;
  const auto candidates =
      run.empty() ? std::vector{find_latest_run(runs)}
                  : std::vector<fs::path>{run, runs / run, get_user_runs_directory() / run, find_latest_run(run)};
  for (const fs::path& path : candidates) {
    if (!path.empty() && is_run_directory(path)) return RunDirectory(fs::canonical(path));
  }
  if (run.empty()) throw UsageError("there is no run in {} yet; start one with 'slurm-rt run'", runs.string());
  throw UsageError("'{}' is neither a run directory nor the id of a run in {}", run, runs.string());
}

void RunDirectory::link_into_run_index() const {
  std::error_code ignored;  // a user with no home directory can still pass the path
  fs::create_directories(get_user_runs_directory(), ignored);
  fs::create_directory_symlink(path_, get_user_runs_directory() / get_id(), ignored);
}

fs::path RunDirectory::get_task_directory(std::uint32_t cluster, const Plan& plan, TaskId task_id) const {
  const Task& task = plan.tasks.at(task_id);
  const ExecutionSpec& spec = task.spec;
  if (task.role == Task::Role::test && task.inputs.empty() && spec.copy.empty() && spec.link.empty())
    return get_work_directory();
  std::string name = task.name.substr(0, 40);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-') c = '_';
  }
  return path_ / "stage" / fmt::format("{}.{}-{}", cluster, task_id, name);
}

}  // namespace slurm_rt
