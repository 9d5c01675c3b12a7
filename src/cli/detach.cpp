#include "detach.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

Detacher::Detacher() {
  std::array<int, 2> pipe_fds{};
  const pid_t child = pipe2(pipe_fds.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw SystemError("cannot start the background process: {}", format_errno());
  const FileDescriptor from_child(pipe_fds[0]);
  to_parent_ = FileDescriptor(pipe_fds[1]);
  if (child == 0) return;

  to_parent_ = FileDescriptor();
  char release_byte = 0;
  if (read(from_child.get(), &release_byte, 1) == 1) _exit(0);
  int status = 0;
  waitpid(child, &status, 0);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : std::to_underlying(ExitStatus::system_error));
}

void Detacher::release_parent(const fs::path& log_file) {
  setsid();
  const FileDescriptor output = open_file(log_file, O_WRONLY | O_CREAT | O_APPEND);
  dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  write_all(to_parent_.get(), "!", "a pipe");
}

}  // namespace slurm_rt
