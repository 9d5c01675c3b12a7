// The `space` check: the size, free space and inodes of file systems.
#include <sys/statvfs.h>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class SpaceCheck final : public CheckType {
 public:
  explicit SpaceCheck(CheckReader& reader) {
    paths_ = reader.read_paths();
    size_ = reader.read_range("size", Unit::bytes);
    free_ = reader.read_range("free", Unit::bytes, PercentPolicy::allowed);
    used_ = reader.read_range("used", Unit::bytes, PercentPolicy::allowed);
    inodes_ = reader.read_range("inodes");
    free_inodes_ = reader.read_range("free_inodes", Unit::count, PercentPolicy::allowed);
    used_inodes_ = reader.read_range("used_inodes", Unit::count, PercentPolicy::allowed);
    reader.require_limit("min_free = \"5%\"");
  }

  void run(CheckExecution& execution) const override {
    for (const auto& path : paths_) {
      execution.set_wait_target(path);
      struct statvfs totals{};
      if (statvfs(path.c_str(), &totals) == 0) {
        check_blocks(path, totals, execution);
        check_inodes(path, totals, execution);
      } else {
        const CheckStatus status = is_permission_error(errno) ? CheckStatus::unknown : CheckStatus::fail;
        execution.report_finding(status, fmt::format("{}: {}", path, format_errno()));
      }
    }
  }

 private:
  void check_blocks(const std::string& path, const struct statvfs& totals, CheckExecution& execution) const {
    const auto to_bytes = [&](fsblkcnt_t block_count) {
      return static_cast<double>(block_count) * static_cast<double>(totals.f_frsize);
    };
    // As in df, the blocks that are reserved for root count neither as used nor as free.
    const double used = to_bytes(totals.f_blocks - totals.f_bfree);
    const double free = to_bytes(totals.f_bavail);
    if (totals.f_blocks > 0) {
      execution.check_value("the size of " + path, to_bytes(totals.f_blocks), size_);
      execution.check_value("free space on " + path, free, free_, used + free);
      execution.check_value("used space on " + path, used, used_, used + free);
    } else if (size_.is_set() || free_.is_set() || used_.is_set()) {
      execution.report_unknown(path + " has no size");
    }
  }

  void check_inodes(const std::string& path, const struct statvfs& totals, CheckExecution& execution) const {
    const auto total = static_cast<double>(totals.f_files);
    const auto free = static_cast<double>(totals.f_ffree);
    if (total == 0) {
      execution.report_pass(path + " has no limit on inodes");
      return;
    }
    execution.check_value("the number of inodes on " + path, total, inodes_);
    execution.check_value("the number of free inodes on " + path, free, free_inodes_, total);
    execution.check_value("the number of used inodes on " + path, total - free, used_inodes_, total);
  }

  Strings paths_;
  Range size_, free_, used_, inodes_, free_inodes_, used_inodes_;
};

}  // namespace

std::unique_ptr<CheckType> read_space_check(CheckReader& reader) {
  return std::make_unique<SpaceCheck>(reader);
}

}  // namespace slurm_rt::health
