#include "slurm_rt/base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "slurm_rt/base/error.h"

namespace slurm_rt {

Environment get_current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Strings format_environment_entries(const Environment& environment) {
  Strings entries;
  for (const auto& [name, value] : environment) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> make_c_string_array(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Subprocess::Subprocess(Strings argv, const Environment& environment, Streams streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {streams.in, streams.out, streams.err}) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  Strings entries = format_environment_entries(environment);
  const int error = posix_spawn(&pid_, argv.at(0).c_str(), &actions, &attributes, make_c_string_array(argv).data(),
                                make_c_string_array(entries).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw SystemError("cannot start {}: {}", argv[0], format_errno(error));
}

Subprocess::~Subprocess() {
  signal_group(SIGKILL);
  // A child that is blocked on an unresponsive mount cannot be killed, so this wait has a timeout.
  if (wait_for_exit(Duration(100))) waitpid(pid_, nullptr, WNOHANG);
}

std::optional<int> Subprocess::wait_for_exit(Duration timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  for (std::chrono::microseconds poll_interval(20); !exit_status_;
       poll_interval = std::min<std::chrono::microseconds>(poll_interval * 2, Duration(10))) {
    // WNOWAIT leaves the child unreaped, so its group id cannot be reused while signal_group() may be called.
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
      exit_status_ = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    } else if (SteadyClock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(poll_interval);
    }
  }
  return exit_status_;
}

void Subprocess::signal_group(int signal) const {
  kill(-pid_, signal);
}

CommandResult run_command(const Command& command) {
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) throw SystemError("cannot make a pipe: {}", format_errno());
  const FileDescriptor output(pipe_ends[0]);
  FileDescriptor child_end(pipe_ends[1]);
  Subprocess child(command.argv, command.environment, {.in = -1, .out = child_end.get(), .err = child_end.get()});
  child_end = FileDescriptor();

  CommandResult result;
  bool is_pipe_open = true;
  const auto read_output = [&](Duration timeout) {
    pollfd poll_request{output.get(), POLLIN, 0};
    if (!is_pipe_open || poll(&poll_request, 1, static_cast<int>(timeout.count())) <= 0) return false;
    std::array<char, 1 << 16> buffer;
    const auto count = static_cast<std::size_t>(std::max<ssize_t>(0, read(output.get(), buffer.data(), buffer.size())));
    const auto capacity = command.output_limit - result.output.size();
    result.output.append(buffer.data(), std::min(count, capacity));
    result.is_output_truncated |= count > capacity;
    is_pipe_open = count > 0;
    return is_pipe_open;
  };

  constexpr Duration kPollInterval(20);
  const auto deadline = SteadyClock::now() + command.timeout;
  while (!result.exit_status && SteadyClock::now() < deadline && !(command.should_stop && command.should_stop())) {
    read_output(kPollInterval);
    result.exit_status = child.wait_for_exit(is_pipe_open ? Duration(0) : kPollInterval);
  }
  if (!result.exit_status) {
    child.signal_group(SIGTERM);
    child.wait_for_exit(command.grace_period);
  }
  // A background process may keep the pipe open indefinitely, so read only the buffered output.
  while (!result.is_output_truncated && read_output(Duration(0))) {
  }
  return result;
}

}  // namespace slurm_rt
