#include "slurm_rt/health/process_table.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "slurm_rt/base/users.h"

namespace slurm_rt::health {
namespace {

double convert_ticks_to_seconds(std::int64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

ProcessStatus parse_process_status(std::string_view text) {
  // The name is in parentheses, and may itself contain spaces and parentheses.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close + 4 > text.size()) return {};
  std::array<std::int64_t, 25> fields{};  // numbered as in proc(5)
  std::string_view rest = text.substr(close + 4);
  for (std::size_t i = 4; i < fields.size(); ++i) fields.at(i) = parse_integer(take_until(rest, ' ')).value_or(0);
  constexpr std::int64_t kKernelThreadFlag = 0x00200000;
  return {.name = std::string(text.substr(open + 1, close - open - 1)),
          .state = text[close + 2],
          .parent_pid = static_cast<pid_t>(fields[4]),
          .session_id = static_cast<pid_t>(fields[6]),
          .is_kernel_thread = (fields[9] & kKernelThreadFlag) != 0,
          .cpu_seconds = convert_ticks_to_seconds(fields[14]) + convert_ticks_to_seconds(fields[15]),
          .start_ticks = fields[22],
          .virtual_bytes = static_cast<double>(fields[23]),
          .rss_bytes = static_cast<double>(fields[24]) * static_cast<double>(sysconf(_SC_PAGESIZE))};
}

}  // namespace

double ProcessStatus::get_age_seconds() const {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const double uptime_seconds = static_cast<double>(uptime.tv_sec) + static_cast<double>(uptime.tv_nsec) / 1e9;
  return uptime_seconds - convert_ticks_to_seconds(start_ticks);
}

const ProcessStatus& Process::get_status() {
  if (!status_) status_ = parse_process_status(kernel_files_->read_first_block(fmt::format("/proc/{}/stat", pid_)));
  return *status_;
}

const std::string& Process::get_arguments() {
  if (!arguments_) {
    std::string text = kernel_files_->read_first_block(fmt::format("/proc/{}/cmdline", pid_));
    for (char& c : text) {
      if (c == '\0' || c == '\n') c = ' ';
    }
    arguments_ = trim(text);
  }
  return *arguments_;
}

std::string Process::get_command_line() {
  return get_arguments().empty() ? "[" + get_status().name + "]" : get_arguments();
}

std::optional<uid_t> Process::read_uid() const {
  struct stat directory{};
  if (stat(kernel_files_->resolve_path(fmt::format("/proc/{}", pid_)).c_str(), &directory) != 0) return std::nullopt;
  return directory.st_uid;
}

bool Process::matches_program(const TextPattern& program) {
  if (!program.is_set()) return true;
  const std::string command_line = get_command_line();
  const std::string first_word = command_line.substr(0, command_line.find(' '));
  if (program.is_regex() || program.get_glob().starts_with('*')) return program.matches_text(first_word);
  // A name without a directory also matches /usr/sbin/sshd, "sshd: listener" and the kernel thread [nfsd].
  std::string name = get_arguments().empty() ? get_status().name : first_word.substr(first_word.rfind('/') + 1);
  if (name.ends_with(':')) name.pop_back();
  return program.matches_any({first_word, name});
}

bool Process::matches_user(const TextPattern& user) const {
  if (!user.is_set()) return true;
  const auto uid = read_uid();
  return uid && user.matches_any({get_user_name(*uid), std::to_string(*uid)});
}

bool Process::is_user_process(uid_t min_uid) {
  // The range of systemd's dynamic service users, and `nobody`.
  constexpr uid_t kMinServiceUid = 61184;
  constexpr uid_t kMaxServiceUid = 65535;
  const uid_t uid = read_uid().value_or(0);
  return uid >= min_uid && (uid < kMinServiceUid || uid > kMaxServiceUid) && get_status().is_alive();
}

bool Process::is_in_job() const {
  Process ancestor = *this;
  for (int depth = 0; depth < kMaxAncestorCount && ancestor.get_pid() > 1; ++depth) {
    // Any user can give a program this name, but cannot run it as root.
    if (ancestor.get_status().name == "slurmstepd" && ancestor.read_uid() == 0U) return true;
    ancestor = Process(*kernel_files_, ancestor.get_status().parent_pid);
  }
  static const Regex job_cgroup(R"(:/(slurm[^/]*/uid_\d+/job_|system\.slice/[^/]*slurmstepd\.scope/(?!system)))");
  const std::string cgroups = kernel_files_->read_optional_file(fmt::format("/proc/{}/cgroup", pid_)).value_or("");
  return job_cgroup.find_match(cgroups).has_value();
}

std::string Process::format_description() {
  const auto uid = read_uid();
  return fmt::format("{} (pid {}, user {})", get_status().name, pid_, uid ? get_user_name(*uid) : "?");
}

ProcessTable::Iterator ProcessTable::begin() {
  if (!directory_) {
    if (access("/proc/1/stat", R_OK) != 0) throw SystemError("/proc hides other users' processes from all but root");
    directory_.reset(opendir(kernel_files_.resolve_path("/proc").c_str()));
    if (!directory_) throw SystemError("cannot list /proc: {}", format_errno());
  }
  return {.table = this, .index = 0};
}

bool ProcessTable::load_process(std::size_t index) {
  while (index >= processes_.size()) {
    const dirent* entry = readdir(directory_.get());
    if (entry == nullptr) return false;
    const auto pid = parse_integer(entry->d_name);
    if (pid && *pid != own_pid_) processes_.emplace_back(kernel_files_, static_cast<pid_t>(*pid));
  }
  return true;
}

}  // namespace slurm_rt::health
