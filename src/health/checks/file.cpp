// The `file` check: the existence, type, ownership, mode, size, age and lines of files.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "../check_registry.h"
#include "slurm_rt/base/users.h"

namespace slurm_rt::health {
namespace {

constexpr std::size_t kMaxSearchedFileBytes = 64 << 20;

// A value of the key `is`.
struct FileProperty {
  enum class Test { exists, file_type, symlink, access, nonempty, mode_bit };

  std::string_view name;
  std::string_view description;
  Test test;
  mode_t operand = 0;
};

constexpr auto kFileProperties = std::to_array<FileProperty>({
    {"present", "present", FileProperty::Test::exists},
    {"file", "a file", FileProperty::Test::file_type, S_IFREG},
    {"directory", "a directory", FileProperty::Test::file_type, S_IFDIR},
    {"symlink", "a symlink", FileProperty::Test::symlink},
    {"socket", "a socket", FileProperty::Test::file_type, S_IFSOCK},
    {"pipe", "a pipe", FileProperty::Test::file_type, S_IFIFO},
    {"block", "a block device", FileProperty::Test::file_type, S_IFBLK},
    {"character", "a character device", FileProperty::Test::file_type, S_IFCHR},
    {"readable", "readable", FileProperty::Test::access, R_OK},
    {"writable", "writable", FileProperty::Test::access, W_OK},
    {"executable", "executable", FileProperty::Test::access, X_OK},
    {"nonempty", "nonempty", FileProperty::Test::nonempty},
    {"setuid", "setuid", FileProperty::Test::mode_bit, S_ISUID},
    {"setgid", "setgid", FileProperty::Test::mode_bit, S_ISGID},
    {"sticky", "sticky", FileProperty::Test::mode_bit, S_ISVTX},
});

struct PropertyRequirement {
  const FileProperty* property;
  bool expected;  // false after a "!"
};

PropertyRequirement parse_property_requirement(const std::string& text) {
  const std::string word = to_lower(trim(text));
  const bool is_negated = word.starts_with('!');
  const std::string name = word.substr(is_negated ? 1 : 0);
  const auto* property = std::ranges::find(kFileProperties, name, &FileProperty::name);
  if (property != kFileProperties.end()) return {.property = property, .expected = !is_negated};
  Strings names;
  for (const auto& known : kFileProperties) names.emplace_back(known.name);
  throw UsageError("unknown property '{}'; {}", text, format_suggestion(name, names));
}

// `file` is nullptr if `path` does not exist or is a dangling symbolic link that was followed.
bool has_property(const FileProperty& property, const std::string& path, const struct stat* file) {
  using enum FileProperty::Test;
  std::error_code ignored;
  if (property.test == symlink) return fs::is_symlink(path, ignored);
  if (file == nullptr) return false;
  if (property.test == file_type) return (file->st_mode & S_IFMT) == property.operand;
  if (property.test == mode_bit) return (file->st_mode & property.operand) != 0;
  if (property.test == access) return ::access(path.c_str(), static_cast<int>(property.operand)) == 0;
  return property.test == exists || file->st_size > 0;
}

// Accepts only a string, because TOML would read 644 as a decimal number.
std::optional<unsigned> read_file_mode(TableReader& table, std::string_view key) {
  const auto text = table.read_string(key);
  if (!text) return std::nullopt;
  const std::string digits(trim(*text));
  if (digits.empty() || digits.size() > 5 || digits.find_first_not_of("01234567") != std::string::npos) {
    table.add_error(key, fmt::format("'{}' is not a mode; write it in octal, like \"0644\"", *text));
    return std::nullopt;
  }
  return static_cast<unsigned>(std::stoul(digits, nullptr, 8));
}

class FileCheck final : public CheckType {
 public:
  explicit FileCheck(CheckReader& reader) {
    paths_ = reader.read_paths();
    follow_links_ = reader.table.read_boolean("follow_links").value_or(true);
    owner_ = reader.read_pattern("owner");
    group_ = reader.read_pattern("group");
    device_ = reader.read_pattern("device");
    mode_ = read_file_mode(reader.table, "mode");
    mode_bits_ = read_file_mode(reader.table, "mode_bits");
    size_ = reader.read_range("size", Unit::bytes);
    age_ = reader.read_range("age", Unit::seconds);
    change_age_ = reader.read_range("change_age", Unit::seconds);
    line_patterns_ = reader.read_line_patterns();
    reader.for_each_value("is",
                          [&](const std::string& text) { requirements_.push_back(parse_property_requirement(text)); });
  }

  void run(CheckExecution& execution) const override {
    for (const auto& path : paths_) {
      execution.set_wait_target(path);
      struct stat file{};
      if (fstatat(AT_FDCWD, path.c_str(), &file, follow_links_ ? 0 : AT_SYMLINK_NOFOLLOW) == 0) {
        check_existing_file(path, file, execution);
      } else if (const int error = errno; error == ENOENT || error == ENOTDIR) {
        check_missing_file(path, execution);
      } else {
        execution.report_finding(error == EACCES ? CheckStatus::unknown : CheckStatus::fail,
                                 fmt::format("{}: {}", path, format_errno(error)));
      }
    }
  }

 private:
  void check_existing_file(const std::string& path, const struct stat& file, CheckExecution& execution) const {
    check_properties(path, &file, execution);
    check_attributes(path, file, execution);
    if (line_patterns_.is_set() && !S_ISREG(file.st_mode)) {
      execution.report_failure("{} is not a regular file, so it has no lines", path);
    } else if (line_patterns_.is_set()) {
      execution.check_lines(path, read_file(path, kMaxSearchedFileBytes), line_patterns_, /*quote_line=*/false);
    }
    execution.report_pass(path + " is as expected");
  }

  // A missing file passes a check that has only negated properties and `reject` patterns.
  void check_missing_file(const std::string& path, CheckExecution& execution) const {
    check_properties(path, nullptr, execution);
    const bool requires_file = owner_.is_set() || group_.is_set() || device_.is_set() || mode_ || mode_bits_ ||
                               size_.is_set() || age_.is_set() || change_age_.is_set() ||
                               !line_patterns_.expect.empty();
    const bool may_be_missing = !requires_file && (!requirements_.empty() || !line_patterns_.reject.empty());
    if (!may_be_missing && execution.get_status() != CheckStatus::fail) execution.report_failure("{} is missing", path);
    execution.report_pass(path + " is absent");
  }

  void check_properties(const std::string& path, const struct stat* file, CheckExecution& execution) const {
    for (const auto& [property, expected] : requirements_) {
      if (has_property(*property, path, file) == expected) continue;
      if (file == nullptr && expected) {
        execution.report_failure("{} is missing", path);
        return;
      }
      execution.report_failure("{} is {}{}", path, expected ? "not " : "", property->description);
    }
  }

  void check_attributes(const std::string& path, const struct stat& file, CheckExecution& execution) const {
    const auto check_id = [&](std::string_view label, const TextPattern& expected, unsigned id,
                              std::string (*get_name)(unsigned)) {
      if (expected.is_set() && !expected.matches_any({get_name(id), std::to_string(id)})) {
        execution.report_failure("{} has {} {}, expected {}", path, label, get_name(id), expected.get_input());
      }
    };
    check_id("owner", owner_, file.st_uid, get_user_name);
    check_id("group", group_, file.st_gid, get_group_name);
    const unsigned mode = file.st_mode & ALLPERMS;
    if (mode_ && mode != *mode_) execution.report_failure("{} has mode {:04o}, expected {:04o}", path, mode, *mode_);
    if (mode_bits_ && (mode & *mode_bits_) != *mode_bits_) {
      execution.report_failure("{} has mode {:04o}, expected at least {:04o}", path, mode, *mode_bits_);
    }
    const std::string device = fmt::format("{}:{}", major(file.st_rdev), minor(file.st_rdev));
    if (!device_.matches_text(device)) {
      execution.report_failure("{} is device {}, expected {}", path, device, device_.get_input());
    }
    const auto get_age_seconds = [](time_t time) {
      return std::max(0.0, to_unix_seconds(get_wall_time()) - static_cast<double>(time));
    };
    execution.check_value("the size of " + path, static_cast<double>(file.st_size), size_);
    execution.check_value("the age of " + path, get_age_seconds(file.st_mtime), age_);
    execution.check_value("the time since a change to " + path, get_age_seconds(file.st_ctime), change_age_);
  }

  Strings paths_;
  bool follow_links_;
  TextPattern owner_, group_, device_;
  std::optional<unsigned> mode_, mode_bits_;
  Range size_, age_, change_age_;
  LinePatterns line_patterns_;
  std::vector<PropertyRequirement> requirements_;
};

}  // namespace

std::unique_ptr<CheckType> read_file_check(CheckReader& reader) {
  return std::make_unique<FileCheck>(reader);
}

}  // namespace slurm_rt::health
