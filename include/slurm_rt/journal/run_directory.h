#pragma once

// Creates and finds run directories, and names the files in them.

#include "slurm_rt/base/files.h"
#include "slurm_rt/model/plan.h"

namespace slurm_rt {

// The directory that a run shares with its compute nodes. docs/runs.md describes its layout.
class RunDirectory {
 public:
  explicit RunDirectory(fs::path path) : path_(std::move(path)) {}

  // Creates a directory with a new run id in `parent`, or in get_user_runs_directory() if `parent` is empty.
  static RunDirectory create(const fs::path& parent);

  // `run` is a path or an id. If it is empty or a directory of runs, returns the latest run. Throws UsageError.
  static RunDirectory find_run(const std::string& run, const fs::path& parent);

  // Returns the default parent of the user's runs, which also has a link to each run in another location.
  static fs::path get_user_runs_directory();

  // Returns the run at `path`, or else the runs directly in it.
  static std::vector<RunDirectory> list_runs(const fs::path& path);

  // Links the run into get_user_runs_directory(), where find_run() finds it by its id or as the latest. Never fails.
  void link_into_run_index() const;

  [[nodiscard]] const fs::path& get_path() const { return path_; }
  [[nodiscard]] std::string get_id() const { return path_.filename(); }
  [[nodiscard]] bool has_run_id() const;  // whether its name has the format that create() uses
  [[nodiscard]] fs::path get_journal_path() const { return path_ / "journal.jsonl"; }
  [[nodiscard]] fs::path get_report_path() const { return path_ / "report.json"; }
  [[nodiscard]] fs::path get_cancel_request_path() const { return path_ / "cancel"; }
  [[nodiscard]] fs::path get_results_directory() const { return path_ / "results"; }
  [[nodiscard]] fs::path get_work_directory() const { return path_ / "work"; }

  // Returns the stage directory of a task that has files of its own, or else get_work_directory().
  [[nodiscard]] fs::path get_task_directory(std::uint32_t cluster, const Plan& plan, TaskId task_id) const;

 private:
  fs::path path_;
};

// A new run directory, which the destructor deletes unless `is_kept` is set.
struct TemporaryRunDirectory : RunDirectory {
  explicit TemporaryRunDirectory(const fs::path& parent) : RunDirectory(RunDirectory::create(parent)) {}
  TemporaryRunDirectory(const TemporaryRunDirectory&) = delete;
  TemporaryRunDirectory& operator=(const TemporaryRunDirectory&) = delete;
  ~TemporaryRunDirectory() {
    std::error_code ignored;
    if (!is_kept) fs::remove_all(get_path(), ignored);
  }

  bool is_kept = false;
};

}  // namespace slurm_rt
