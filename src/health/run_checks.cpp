// One worker runs the checks in sequence, which is fastest on a healthy node. Whenever every worker is in a slow check,
// the supervisor starts more workers for the pending checks.
#include "slurm_rt/health/run_checks.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "shared_result_table.h"
#include "slurm_rt/health/check_execution.h"
#include "unkillable_processes.h"

namespace slurm_rt::health {
namespace {

using SlotState = ResultSlot::State;
constexpr Duration kPollInterval(10);
constexpr Duration kSlowCheckThreshold(20);
constexpr Duration kReapTimeout(20);
constexpr std::size_t kMaxWorkerCount = 256;

// Blocks SIGCHLD during its lifetime, so that the signal can be awaited with a timeout.
class ChildExitWaiter {
 public:
  ChildExitWaiter() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals_, &previous_mask_);
  }
  ChildExitWaiter(const ChildExitWaiter&) = delete;
  ChildExitWaiter& operator=(const ChildExitWaiter&) = delete;
  ~ChildExitWaiter() { sigprocmask(SIG_SETMASK, &previous_mask_, nullptr); }

  // Returns when a child exits, or after kPollInterval.
  void wait_for_exit() const {
    const timespec timeout{.tv_nsec = std::chrono::nanoseconds(kPollInterval).count()};
    sigtimedwait(&signals_, nullptr, &timeout);
  }

 private:
  sigset_t signals_{};
  sigset_t previous_mask_{};
};

// Does not reap `child`.
bool has_exited(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// Reaps the children that have exited.
bool has_running_children() {
  while (true) {
    if (const pid_t pid = waitpid(-1, nullptr, WNOHANG); pid <= 0) return pid == 0;
  }
}

// The code of a forked worker process.
class CheckWorker {
 public:
  CheckWorker(const CheckContext& context, const CheckRunSettings& settings, SharedResultTable& table)
      : context_(context), settings_(settings), table_(table), kernel_files_(context.root) {}

  [[noreturn]] void run_pending_checks(const std::vector<const Check*>& checks) {
    for (std::size_t index = (*table_.next_index)++; index < checks.size(); index = (*table_.next_index)++) {
      run_check(*checks[index], index);
      // The timeout of a later check must not kill the processes that a finished check left running.
      if (checks[index]->type->starts_processes() && has_running_children()) break;
    }
    _exit(0);
  }

 private:
  void run_check(const Check& check, std::size_t index) {
    ResultSlot& slot = table_.slots[index];
    slot.worker_pid = pid_;
    slot.start_time = SteadyClock::now();
    slot.state = SlotState::running;
    const CheckResult result = execute_unless_blocked(check, slot);
    slot.status = result.status;
    slot.timed_out = result.timed_out;
    slot.is_partial = result.is_partial;
    slot.message.set_text(result.message);
    slot.has_saved_state = !result.saved_state.empty();
    if (slot.has_saved_state) table_.saved_states[index].set_text(result.saved_state);
    slot.end_time = SteadyClock::now();
    // After a timeout the worker must stay alive until it is killed, so that the supervisor can find its descendants.
    while (!slot.try_finish(SlotState::done)) pause();
  }

  // Does not start `check` while a process from its previous timeout is still alive.
  CheckResult execute_unless_blocked(const Check& check, ResultSlot& slot) {
    if (const auto access = find_blocked_access(settings_.read_unkillable_record(check.name))) {
      const bool has_timeout_expired = SteadyClock::now() - access->start_time >= check.timeout;
      return {.status = has_timeout_expired ? CheckStatus::fail : CheckStatus::unknown,
              .message = "still no answer from " + access->wait_target,
              .timed_out = true};
    }
    CheckExecution execution(kernel_files_, processes_, context_, check.timeout);
    const auto saved_state = settings_.saved_states.find(check.name);
    if (saved_state != settings_.saved_states.end()) execution.saved_state = saved_state->second;
    execution.on_wait_target = [&](std::string_view target) { slot.wait_target.set_text(target); };
    return execute_check(check, std::move(execution));
  }

  const CheckContext& context_;
  const CheckRunSettings& settings_;
  SharedResultTable& table_;
  KernelFiles kernel_files_;
  ProcessTable processes_{kernel_files_};
  pid_t pid_ = getpid();
};

class CheckSupervisor {
 public:
  CheckSupervisor(const std::vector<const Check*>& checks, const CheckContext& context,
                  const CheckRunSettings& settings)
      : checks_(checks), context_(context), settings_(settings), table_(checks.size()), results_(checks.size()) {}

  std::vector<CheckResult> run_all_checks() {
    while (!are_all_checks_finished() && SteadyClock::now() < settings_.deadline) {
      spawn_workers();
      exit_waiter_.wait_for_exit();
      remove_exited_workers();
      abort_timed_out_checks(/*is_past_deadline=*/false);
    }
    *table_.next_index = checks_.size();
    abort_timed_out_checks(/*is_past_deadline=*/true);
    reap_workers();
    for (std::size_t i = 0; i < checks_.size(); ++i) collect_result(i);
    return std::move(results_);
  }

 private:
  [[nodiscard]] bool are_all_checks_finished() const {
    return std::ranges::all_of(table_.slots, [](const ResultSlot& slot) { return slot.state >= SlotState::done; });
  }

  // If every worker is in a slow check, doubles the number of workers.
  void spawn_workers() {
    const std::size_t pending_count = checks_.size() - std::min(table_.next_index->load(), checks_.size());
    const auto cutoff = SteadyClock::now() - kSlowCheckThreshold;
    const std::size_t slow_count = std::ranges::count_if(table_.slots, [&](const ResultSlot& slot) {
      return slot.state == SlotState::running && slot.start_time <= cutoff;
    });
    if (slow_count < workers_.size()) return;
    const std::size_t new_count =
        std::min({pending_count, std::max(slow_count, 1UZ), kMaxWorkerCount - workers_.size()});
    for (std::size_t i = 0; i < new_count; ++i) spawn_worker();
  }

  // A failed fork() is retried after kPollInterval.
  void spawn_worker() {
    const pid_t supervisor_pid = getpid();
    const pid_t pid = fork();
    if (pid == 0) run_worker(supervisor_pid);
    if (pid < 0) return;
    workers_.push_back(pid);
    unreaped_workers_.push_back(pid);
  }

  [[noreturn]] void run_worker(pid_t supervisor_pid) noexcept {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Slurm reads the hook's output until end of file, so a blocked worker must not keep it open.
    const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null_fd, fd);
    if (getppid() != supervisor_pid || chdir("/") != 0) _exit(1);
    CheckWorker(context_, settings_, table_).run_pending_checks(checks_);
  }

  void remove_exited_workers() {
    std::erase_if(workers_, [&](pid_t worker) {
      if (!has_exited(worker)) return false;
      for (std::size_t i = 0; i < checks_.size(); ++i) {
        ResultSlot& slot = table_.slots[i];
        if (slot.state == SlotState::running && slot.worker_pid == worker && slot.try_finish(SlotState::aborted)) {
          results_[i].message = "the check crashed or was killed";
        }
      }
      return true;
    });
  }

  void abort_timed_out_checks(bool is_past_deadline) {
    std::vector<TimedOutWorker> timed_out_workers;
    for (std::size_t i = 0; i < checks_.size(); ++i) {
      ResultSlot& slot = table_.slots[i];
      if (slot.state != SlotState::running) continue;
      const auto elapsed = std::chrono::floor<Duration>(SteadyClock::now() - slot.start_time);
      const bool has_timeout_expired = elapsed >= checks_[i]->timeout;
      if (!(has_timeout_expired || is_past_deadline) || !slot.try_finish(SlotState::aborted)) continue;
      const std::string target = slot.wait_target.size == 0 ? "the kernel" : sanitize_text(slot.wait_target.get_text());
      const std::string limit = has_timeout_expired
                                    ? format_duration(checks_[i]->timeout)
                                    : fmt::format("the {} that the budget left", format_duration(elapsed));
      // A check that is aborted before its own timeout may only be slow, so it does not fail.
      results_[i] = {.status = has_timeout_expired ? CheckStatus::fail : CheckStatus::unknown,
                     .message = fmt::format("timed out: no answer from {} in {}", target, limit),
                     .timed_out = true,
                     .elapsed_seconds = to_seconds(elapsed)};
      timed_out_workers.push_back({.pid = slot.worker_pid,
                                   .check_name = checks_[i]->name,
                                   .access = {.wait_target = target, .start_time = slot.start_time}});
      std::erase(workers_, slot.worker_pid);
    }
    if (timed_out_workers.empty()) return;
    kill_timed_out_workers(timed_out_workers);
    for (const auto& worker : timed_out_workers) {
      if (worker.unkillable_record.empty()) continue;
      settings_.write_unkillable_record(worker.check_name, worker.unkillable_record);
      std::erase(unreaped_workers_, worker.pid);
    }
  }

  // Workers are reaped only here, so that a pid cannot be reused while the supervisor may still signal it.
  void reap_workers() {
    for (const pid_t worker : workers_) kill(worker, SIGKILL);
    const auto deadline = SteadyClock::now() + kReapTimeout;
    while (SteadyClock::now() < deadline) {
      std::erase_if(unreaped_workers_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
      if (unreaped_workers_.empty()) break;
      exit_waiter_.wait_for_exit();
    }
  }

  void collect_result(std::size_t index) {
    const ResultSlot& slot = table_.slots[index];
    CheckResult& result = results_[index];
    if (slot.state == SlotState::done) {
      result = {.status = slot.status,
                .message = slot.message.get_text(),
                .timed_out = slot.timed_out,
                .is_partial = slot.is_partial,
                .saved_state = slot.has_saved_state ? table_.saved_states[index].get_text() : "",
                .elapsed_seconds = to_seconds(slot.end_time - slot.start_time)};
    } else if (slot.state != SlotState::aborted) {
      result.message = "not run: the budget was spent";
    }
    result.name = checks_[index]->name;
    if (result.status == CheckStatus::fail && checks_[index]->warn_only) result.status = CheckStatus::warn;
  }

  const std::vector<const Check*>& checks_;
  const CheckContext& context_;
  const CheckRunSettings& settings_;
  SharedResultTable table_;
  std::vector<CheckResult> results_;
  ChildExitWaiter exit_waiter_;
  std::vector<pid_t> workers_;
  std::vector<pid_t> unreaped_workers_;
};

}  // namespace

std::vector<CheckResult> run_checks(const std::vector<const Check*>& checks, const CheckContext& context,
                                    const CheckRunSettings& settings) {
  if (checks.empty()) return {};
  return CheckSupervisor(checks, context, settings).run_all_checks();
}

}  // namespace slurm_rt::health
