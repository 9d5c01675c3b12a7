#include "node/process_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

// Returns the fields of /proc/PID/stat after the command name (see proc(5)), or nothing if the process has exited.
std::string read_stat_fields(pid_t pid) {
  const FileDescriptor file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> bytes{};
  const std::string_view line(bytes.data(), std::max<ssize_t>(read(file.get(), bytes.data(), bytes.size()), 0));
  return std::string(line.substr(line.rfind(')') + 1));
}

}  // namespace

ProcessTree::ProcessTree() {
  constexpr std::size_t kParentPidOffset = std::string_view(" S ").size();
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.path().filename().native()).value_or(0));
    const auto fields = pid > 0 ? read_stat_fields(pid) : "";
    if (fields.size() > kParentPidOffset) children_.emplace(std::strtol(&fields[kParentPidOffset], nullptr, 10), pid);
  }
}

std::vector<pid_t> ProcessTree::find_descendants(pid_t root, const std::set<pid_t>& excluded) const {
  std::vector<pid_t> pids = {root};
  for (std::size_t index = 0; index < pids.size() && index <= children_.size(); ++index) {
    for (auto [child, end] = children_.equal_range(pids[index]); child != end; ++child) {
      if (!excluded.contains(child->second)) pids.push_back(child->second);
    }
  }
  pids.erase(pids.begin());
  return pids;
}

void add_process_usage(pid_t pid, StepUsage& usage) {
  constexpr std::size_t kFirstTimeField = 11;  // utime
  constexpr std::size_t kLastTimeField = 14;   // cstime
  constexpr std::size_t kResidentPagesField = 21;

  const auto fields = split(read_stat_fields(pid), " ");
  if (fields.size() <= kResidentPagesField) return;
  usage.pids.push_back(pid);
  for (auto index = kFirstTimeField; index <= kLastTimeField; ++index) {
    usage.cpu_ms += parse_integer(fields[index]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
  }
  usage.rss_bytes += parse_integer(fields[kResidentPagesField]).value_or(0) * sysconf(_SC_PAGESIZE);
}

void close_inherited_descriptors() {
  std::vector<int> open_fds;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    open_fds.push_back(std::stoi(entry.path().filename()));
  }
  for (const int fd : open_fds) {
    if (fd > STDERR_FILENO) close(fd);
  }
}

}  // namespace mock_slurm
