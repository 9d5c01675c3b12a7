#include "slurm_rt/health/kernel_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::health {
namespace {

constexpr std::size_t kMaxKernelFileBytes = 256 << 20;

// The kernel writes a space in a path as \040.
std::string decode_octal_escapes(std::string_view field) {
  std::string text(field);
  for (auto index = text.find('\\'); index != std::string::npos && index + 3 < text.size();
       index = text.find('\\', index + 1)) {
    text.replace(index, 4, 1, static_cast<char>(std::strtol(text.substr(index + 1, 3).c_str(), nullptr, 8)));
  }
  return text;
}

// Expands a list of CPU or NUMA node ids such as "0-3,8".
std::vector<int> parse_id_list(std::string_view list) {
  constexpr std::int64_t kMaxCpuCount = 1 << 16;
  std::vector<int> ids;
  for (const auto& item : split(list, ",")) {
    std::string_view rest = item;
    const auto first = parse_integer(take_until(rest, '-'));
    const auto last = rest.empty() ? first : parse_integer(rest);
    if (!first || !last || *last >= kMaxCpuCount || std::ssize(ids) >= kMaxCpuCount) {
      throw SystemError("invalid list of CPU or NUMA node ids in sysfs: '{}'", sanitize_text(list, 80));
    }
    for (auto id = *first; id <= *last; ++id) ids.push_back(static_cast<int>(id));
  }
  return ids;
}

}  // namespace

std::string KernelFiles::read_required_file(std::string_view path) const {
  return read_file(resolve_path(path), kMaxKernelFileBytes);
}

std::optional<std::string> KernelFiles::read_optional_file(std::string_view path) const {
  try {
    return read_required_file(path);
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

std::string KernelFiles::read_first_block(std::string_view path) const {
  const FileDescriptor file(open(resolve_path(path).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> buffer;
  const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string KernelFiles::read_attribute(std::string_view path) const {
  return std::string(trim(read_first_block(path)));
}

std::optional<double> KernelFiles::read_number(std::string_view path) const {
  const std::string text = read_attribute(path);
  return parse_number(text.substr(0, text.find(' ')));
}

Strings KernelFiles::list_directory(std::string_view path) const {
  Strings names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(resolve_path(path), ignored))
    names.push_back(entry.path().filename());
  std::ranges::sort(names, is_host_less);
  return names;
}

const std::map<std::string, Mount>& KernelFiles::get_mounts() {
  if (!mounts_.empty()) return mounts_;
  const std::string table = read_required_file("/proc/self/mounts");
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    std::string source = decode_octal_escapes(take_until(line, ' '));
    Mount& mount = mounts_[decode_octal_escapes(take_until(line, ' '))];
    mount.source = std::move(source);
    mount.type = take_until(line, ' ');
    mount.options = take_until(line, ' ');
  }
  return mounts_;
}

double KernelFiles::get_meminfo_bytes(std::string_view field) {
  if (meminfo_.empty()) meminfo_ = read_required_file("/proc/meminfo");
  for (std::string_view rest = meminfo_; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, ':') != field) continue;
    if (const auto kibibytes = parse_number(take_until(line, 'k'))) return *kibibytes * 1024;
  }
  throw SystemError("/proc/meminfo has no field {}", field);
}

const std::vector<int>& KernelFiles::get_online_cpus() {
  if (online_cpus_.empty()) online_cpus_ = parse_id_list(read_required_file("/sys/devices/system/cpu/online"));
  return online_cpus_;
}

// Avoids /proc/cpuinfo, for which the kernel queries the frequency of every CPU. Reads one sibling list for each core
// and one for each socket.
CpuTopology KernelFiles::read_cpu_topology() {
  const std::vector<int>& cpus = get_online_cpus();
  const auto count_sibling_groups = [&](std::string_view list_file) {
    int count = 0;
    std::set<int> counted_cpus;
    for (const int cpu : cpus) {
      if (counted_cpus.contains(cpu)) continue;
      ++count;
      const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, list_file);
      for (const int sibling : parse_id_list(read_required_file(path))) counted_cpus.insert(sibling);
    }
    return count;
  };
  return {.socket_count = count_sibling_groups("core_siblings_list"),
          .core_count = count_sibling_groups("thread_siblings_list"),
          .thread_count = static_cast<int>(cpus.size())};
}

int KernelFiles::count_numa_nodes() const {
  // A kernel without NUMA support has no such file.
  return static_cast<int>(parse_id_list(read_optional_file("/sys/devices/system/node/online").value_or("0")).size());
}

}  // namespace slurm_rt::health
