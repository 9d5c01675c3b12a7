#include "unkillable_processes.h"

#include <csignal>
#include <set>
#include <thread>

#include "slurm_rt/health/process_table.h"

namespace slurm_rt::health {
namespace {

// Returns the first line of a record: the format version, and the boot for which its pids are valid.
std::string make_record_header() {
  return "2 " + KernelFiles().read_attribute("/proc/sys/kernel/random/boot_id");
}

// Stores the worker of each process that it kills, because the ancestry is lost when the worker exits.
class ProcessTreeKiller {
 public:
  explicit ProcessTreeKiller(std::set<pid_t> workers) : workers_(std::move(workers)) {}

  // No process can leave the tree of a live worker. Each scan finds the processes forked during the previous one.
  void kill_descendants() {
    constexpr int kMaxScanCount = 5;
    for (int scan = 0; scan < kMaxScanCount; ++scan) {
      const std::size_t previous_count = worker_by_process_.size();
      scan_and_kill(/*include_workers=*/false);
      if (worker_by_process_.size() == previous_count) return;
    }
  }

  // Returns, by worker, the "pid:start_ticks" of each live process that was sent SIGKILL.
  std::map<pid_t, Strings> scan_and_kill(bool include_workers) {
    ProcessTable processes(kernel_files_);
    std::map<pid_t, pid_t> parents;
    for (Process& process : processes) parents[process.get_pid()] = process.get_status().parent_pid;
    std::map<pid_t, Strings> signaled;
    for (Process& process : processes) {
      const ProcessStatus& status = process.get_status();
      if (!status.is_alive() || (!include_workers && workers_.contains(process.get_pid()))) continue;
      const std::string key = fmt::format("{}:{}", process.get_pid(), status.start_ticks);
      pid_t worker = workers_.contains(status.session_id) ? status.session_id : status.parent_pid;
      if (worker_by_process_.contains(key)) worker = worker_by_process_[key];
      for (std::size_t depth = 0; depth < parents.size() && worker > 1 && !workers_.contains(worker); ++depth) {
        worker = parents[worker];
      }
      if (!workers_.contains(worker)) continue;
      kill(process.get_pid(), SIGKILL);
      worker_by_process_[key] = worker;
      signaled[worker].push_back(key);
    }
    return signaled;
  }

 private:
  KernelFiles kernel_files_;
  std::set<pid_t> workers_;
  std::map<std::string, pid_t> worker_by_process_;
};

}  // namespace

void kill_timed_out_workers(std::vector<TimedOutWorker>& workers) {
  std::set<pid_t> pids;
  for (const auto& worker : workers) pids.insert(worker.pid);
  ProcessTreeKiller killer(pids);
  killer.kill_descendants();
  for (const pid_t pid : pids) kill(pid, SIGKILL);
  std::map<pid_t, Strings> unkillable;
  for (const int delay_ms : {1, 10, 40}) {
    std::this_thread::sleep_for(Duration(delay_ms));
    unkillable = killer.scan_and_kill(/*include_workers=*/true);
    if (unkillable.empty()) return;
  }
  for (auto& worker : workers) {
    if (!unkillable.contains(worker.pid)) continue;
    const auto start_ms = std::chrono::floor<Duration>(worker.access.start_time.time_since_epoch()).count();
    worker.unkillable_record = fmt::format("{}\n{}\n{}\n{}", make_record_header(), start_ms,
                                           join(unkillable[worker.pid], " "), worker.access.wait_target);
  }
}

void kill_own_descendants() {
  ProcessTreeKiller(std::set{getpid()}).kill_descendants();
}

std::optional<PendingAccess> find_blocked_access(const std::string& unkillable_record) {
  std::string_view rest = unkillable_record;
  if (rest.empty() || take_until(rest, '\n') != make_record_header()) return std::nullopt;
  const SteadyTime start_time(Duration(parse_integer(take_until(rest, '\n')).value_or(0)));
  const KernelFiles kernel_files;
  for (const auto& key : split(take_until(rest, '\n'), " ")) {
    std::string_view fields = key;  // "pid:start_ticks"
    Process process(kernel_files, static_cast<pid_t>(parse_integer(take_until(fields, ':')).value_or(0)));
    if (process.get_status().is_alive() && process.get_status().start_ticks == parse_integer(fields)) {
      return PendingAccess{.wait_target = std::string(rest), .start_time = start_time};
    }
  }
  return std::nullopt;
}

}  // namespace slurm_rt::health
