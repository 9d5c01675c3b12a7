// Runs checks on a temporary directory that replaces the root directory of a node.
#pragma once

#include <cstdlib>

#include "slurm_rt/base/files.h"
#include "slurm_rt/health/check_execution.h"
#include "slurm_rt/health/health_file.h"

namespace slurm_rt::health {

inline Check parse_check(const std::string& type, const std::string& keys) {
  const std::string text = fmt::format("[[check]]\nname = 'x'\ntype = '{}'\n{}", type, keys);
  return std::move(parse_health_config(text, "test").checks.at(0));
}

class FixtureTree {
 public:
  FixtureTree() : root_(fs::temp_directory_path() / "slurm-rt-unit-XXXXXX") { root_ = mkdtemp(root_.data()); }
  FixtureTree(const FixtureTree&) = delete;
  FixtureTree& operator=(const FixtureTree&) = delete;
  ~FixtureTree() { fs::remove_all(root_); }

  [[nodiscard]] const std::string& get_root() const { return root_; }

  // Appends a newline to `content`.
  void write_file(const std::string& path, const std::string& content) const {
    create_directories_or_throw(fs::path(root_ + path).parent_path());
    write_file_atomically(root_ + path, content + "\n", 0644);
  }

  // Runs a check of `type` with the TOML lines `keys`, and returns "status: message". Updates `saved_state`.
  std::string run_check(const std::string& type, const std::string& keys) {
    const Check check = parse_check(type, keys);
    KernelFiles kernel_files(root_);
    ProcessTable processes(kernel_files);
    CheckExecution execution(kernel_files, processes, context, check.timeout);
    execution.saved_state = saved_state;
    const CheckResult result = execute_check(check, std::move(execution));
    saved_state = result.saved_state;
    return fmt::format("{}: {}", to_string(result.status), result.message);
  }

  CheckContext context;
  std::string saved_state;

 private:
  std::string root_;
};

}  // namespace slurm_rt::health
