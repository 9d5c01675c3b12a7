// The fuzz target for files in /proc, /sys and /dev. The first line of an input is the path, and the rest is the
// content.

#include "slurm_rt/health/check_execution.h"
#include "slurm_rt/health/health_file.h"
#include "targets.h"

namespace slurm_rt::fuzz {
namespace {

struct KernelFile {
  const char* default_content;
  const char* check_keys;  // the TOML keys of a check that reads the file
};

constexpr const char* kCpuCheck = "type = 'cpu', threads = 1, numa_nodes = 1";
constexpr const char* kSocketCheck = "type = 'socket', state = 'LISTEN', local = '*'";
constexpr const char* kProcessCheck =
    "type = 'process', program = 'sshd', max_rss = '1%', max_cpu = '1%', max_cpu_time = '1s', max_virtual_size = '1K'";

const std::map<std::string, KernelFile, std::less<>>& get_kernel_files() {
  static const std::map<std::string, KernelFile, std::less<>> files = {
      {"dev/kmsg", {"", "type = 'kernel_log', reject = 'Xid'"}},
      {"proc/7/cmdline", {"sshd", kProcessCheck}},
      {"proc/7/stat", {"7 (sshd) D 1", kProcessCheck}},
      {"proc/7/status", {"", "type = 'stuck_processes'"}},
      {"proc/interrupts", {"", "type = 'ecc', machine_checks = 0"}},
      {"proc/loadavg", {"", "type = 'load', max_load1 = '200%', max_load15 = 3"}},
      {"proc/meminfo", {"MemTotal: 1000 kB", "type = 'memory', total = '1G', min_free = '5%', min_available = '1M'"}},
      {"proc/net/tcp", {"", kSocketCheck}},
      {"proc/net/udp6", {"", kSocketCheck}},
      {"proc/net/unix", {"", kSocketCheck}},
      {"proc/self/mounts", {"", "type = 'mount', path = '/', fstype = 'x*', options = 'rw'"}},
      {"sys/class/infiniband/mlx5_0/ports/1/state", {"", "type = 'infiniband', devices = 'mlx5_0'"}},
      {"sys/devices/system/cpu/cpu0/topology/core_siblings_list", {"0", kCpuCheck}},
      {"sys/devices/system/cpu/cpu0/topology/thread_siblings_list", {"0", kCpuCheck}},
      {"sys/devices/system/cpu/online", {"0", kCpuCheck}}};
  return files;
}

}  // namespace

void fuzz_kernel_file(std::string_view input) {
  const auto file = get_kernel_files().find(take_until(input, '\n'));
  if (file == get_kernel_files().end()) throw UsageError("no check reads the path on the first line");
  if (!fs::exists(get_temp_directory() / "node")) {
    for (const auto& [name, kernel_file] : get_kernel_files()) {
      write_temp_file("node/" + name, kernel_file.default_content);
    }
  }
  const auto config = assert_accepted([&] {
    return health::parse_health_config(fmt::format("check = [{{ name = 'x', {} }}]", file->second.check_keys), "fuzz");
  });
  write_temp_file("node/" + file->first, input);
  health::KernelFiles kernel_files(get_temp_directory() / "node");
  health::ProcessTable processes(kernel_files);
  const health::CheckContext context;
  const health::CheckResult result =
      execute_check(config.checks[0], {kernel_files, processes, context, Duration(1000)});
  write_temp_file("node/" + file->first, file->second.default_content);
  assert_invariant(sanitize_text(result.message) == result.message, "a message is one sanitized line");
}

}  // namespace slurm_rt::fuzz
