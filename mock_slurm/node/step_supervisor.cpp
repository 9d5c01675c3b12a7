#include "node/step_supervisor.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/process_tree.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

void require_success(int result, std::string_view action) {
  if (result < 0) throw SystemError("{}: {}", action, format_errno());
}

// Mounts an empty read-only file system over `directory`, in a new mount namespace.
void hide_directory(const std::string& directory) {
  const auto uid = geteuid();
  const auto gid = getegid();
  require_success(unshare(uid == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER), "unshare");
  if (uid != 0) {
    const auto write_setting = [](const fs::path& file, const std::string& text) {
      write_all(open_file(file, O_WRONLY).get(), text, file);
    };
    write_setting("/proc/self/setgroups", "deny");
    write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", uid));
    write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", gid));
  }
  require_success(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
  require_success(mount("none", directory.c_str(), "tmpfs", MS_RDONLY, nullptr), "mount");
}

void switch_user(uid_t uid, gid_t gid) {
  if (uid == geteuid()) return;
  const passwd* user = getpwuid(uid);
  require_success(user != nullptr ? initgroups(user->pw_name, gid) : setgroups(0, nullptr), "setgroups");
  require_success(setgid(gid), "setgid");
  require_success(setuid(uid), "setuid");
}

void redirect_stream(const std::string& file, int stream) {
  if (!file.empty()) dup2(open_file(file, O_WRONLY | O_CREAT | O_APPEND).get(), stream);
}

void set_environment(const LaunchSpec& spec) {
  auto environment = spec.environment;
  for (const auto& [name, value] : spec.node.environment) environment[name] = value;
  environment["SLURMD_NODENAME"] = environment["HOSTNAME"] = spec.node.name;
  environment["SLURM_TASK_PID"] = std::to_string(getpid());
  const auto mock_bin_prefix = (get_mock_directory() / "bin").string() + ":";
  auto& path = environment.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin").first->second;
  if (!path.starts_with(mock_bin_prefix)) path.insert(0, mock_bin_prefix);
  if (const auto mask = environment.extract("SLURM_UMASK")) umask(std::strtol(mask.mapped().c_str(), nullptr, 8));
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
}

[[noreturn]] void exec_program(const LaunchSpec& spec) {
  try {
    setsid();
    for (int signal_number = 1; signal_number < NSIG; ++signal_number) signal(signal_number, SIG_DFL);
    sigset_t empty_mask{};
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    set_environment(spec);
    if (!spec.node.is_work_directory_visible) hide_directory(spec.work_directory);
    if (spec.credentials) switch_user(spec.credentials->uid, spec.credentials->gid);
    if (!spec.node.is_work_directory_visible || chdir(spec.start_directory.c_str()) != 0) {
      require_success(chdir("/tmp"), "chdir");
    }
    redirect_stream(spec.stdout_path, STDOUT_FILENO);
    redirect_stream(spec.stderr_path, STDERR_FILENO);
    auto argv = spec.argv;
    execvp(argv[0].c_str(), make_c_string_array(argv).data());
    const int code = errno;
    fmt::print(stderr, "slurmstepd: error: execve(): {}: {}\n", argv[0], format_errno(code));
    _exit(code);
  } catch (const std::exception& error) {
    fmt::print(stderr, "slurmstepd: error: {}\n", error.what());
    _exit(1);
  }
}

void signal_descendants(int signal_number) {
  for (const pid_t pid : ProcessTree().find_descendants(getpid())) kill(pid, signal_number);
}

[[noreturn]] void exit_by_signal(int signal_number) {
  prctl(PR_SET_DUMPABLE, 0);
  signal(signal_number, SIG_DFL);
  sigset_t signals{};
  sigaddset(&signals, signal_number);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  raise(signal_number);
  _exit(1);
}

// Reaps descendants until none is left. Those that remain when `program_pid` exits are killed.
[[noreturn]] void supervise_program(pid_t program_pid, Seconds kill_wait, const sigset_t& signals) {
  constexpr timespec kKillInterval{.tv_nsec = 10'000'000};
  constexpr WallTime kImmediately{};
  std::optional<int> program_status;
  std::optional<WallTime> kill_time;
  bool is_powered_off = false;
  while (true) {
    const int received = kill_time ? sigtimedwait(&signals, nullptr, &kKillInterval) : sigwaitinfo(&signals, nullptr);
    if (received == kTerminateSignal && !kill_time) {
      signal_descendants(SIGTERM);
      kill_time = get_wall_time() + kill_wait;
    }
    if (received == kKillSignal || received == kPowerOffSignal) kill_time = kImmediately;
    if (received == kPowerOffSignal) is_powered_off = true;

    pid_t reaped_pid = 0;
    do {
      int status = 0;
      reaped_pid = waitpid(-1, &status, WNOHANG);
      if (reaped_pid > 0 && reaped_pid == program_pid) program_status = status;
    } while (reaped_pid > 0);
    if (reaped_pid < 0) break;
    if (program_status && !kill_time) kill_time = kImmediately;
    if (kill_time && get_wall_time() >= *kill_time) signal_descendants(SIGKILL);
  }
  const int status = program_status.value_or(SIGKILL);
  if (is_powered_off) exit_by_signal(kPowerOffSignal);
  if (WIFSIGNALED(status)) exit_by_signal(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

}  // namespace

pid_t start_step_supervisor(const LaunchSpec& spec) {
  sigset_t signals{};
  sigset_t previous_mask{};
  for (const int signal_number : {SIGCHLD, kTerminateSignal, kKillSignal, kPowerOffSignal}) {
    sigaddset(&signals, signal_number);
  }
  sigprocmask(SIG_BLOCK, &signals, &previous_mask);
  const pid_t parent_pid = getpid();
  if (const pid_t supervisor_pid = fork(); supervisor_pid != 0) {
    sigprocmask(SIG_SETMASK, &previous_mask, nullptr);
    require_success(supervisor_pid, "fork");
    return supervisor_pid;
  }
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, kKillSignal);
  if (getppid() != parent_pid) _exit(1);
  dup2(spec.streams.in, STDIN_FILENO);
  dup2(spec.streams.out, STDOUT_FILENO);
  dup2(spec.streams.err, STDERR_FILENO);
  close_inherited_descriptors();
  const pid_t program_pid = fork();
  if (program_pid == 0) exec_program(spec);
  supervise_program(program_pid, spec.kill_wait, signals);
}

std::string expand_file_pattern(std::string_view pattern, const std::map<char, std::string>& values) {
  const bool is_literal = pattern.contains('\\');
  std::string name;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const char specifier =
        !is_literal && pattern[index] == '%' && index + 1 < pattern.size() ? pattern[index + 1] : '\0';
    if (specifier == '%' || values.contains(specifier)) {
      name += specifier == '%' ? "%" : values.at(specifier);
      ++index;
    } else if (pattern[index] != '\\') {
      name += pattern[index];
    }
  }
  return name;
}

fs::path get_mock_directory() {
  static const auto kDirectory = fs::read_symlink("/proc/self/exe").parent_path();
  return kDirectory;
}

}  // namespace mock_slurm
