#include "slurm_rt/service/daemon/worker_client.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "slurm_rt/base/error.h"

namespace slurm_rt::service {
namespace {

// A worker that makes progress writes an empty line every few seconds.
constexpr Duration kWorkerHeartbeatTimeout = std::chrono::minutes(5);
constexpr Duration kWorkerStopTimeout = std::chrono::seconds(45);
// A repeated signal ends the worker's wait for a controller that does not respond.
constexpr Duration kSignalInterval = std::chrono::seconds(3);

// Returns the worker's whole environment.
Environment make_worker_environment(const ServiceConfig& config) {
  Environment environment = make_clean_environment();
  environment["HOME"] = config.account.home_directory;
  environment["USER"] = config.account.name;
  environment["LOGNAME"] = config.account.name;
  environment["SLURM_RT_HISTORY"] = config.state_directory / "history/history.sqlite";
  // The mock locates an unprivileged user's cluster through TMPDIR.
  if (const char* directory = getenv("TMPDIR"); directory != nullptr && geteuid() != 0)
    environment["TMPDIR"] = directory;
  return environment;
}

// Returns standard output and error without empty lines. Throws SystemError on a timeout, or above `max_bytes`.
std::string read_worker_output(Subprocess& worker, int pipe, std::size_t max_bytes,
                               const std::function<bool()>& should_stop) {
  std::string output;
  auto deadline = SteadyClock::now() + kWorkerHeartbeatTimeout;
  bool is_stopping = false;
  SteadyTime next_signal_time;
  while (true) {
    if (should_stop() && SteadyClock::now() >= next_signal_time) {
      worker.signal_group(SIGTERM);
      next_signal_time = SteadyClock::now() + kSignalInterval;
      if (!is_stopping) deadline = SteadyClock::now() + kWorkerStopTimeout;
      is_stopping = true;
    }
    if (SteadyClock::now() >= deadline)
      throw SystemError("the service worker timed out and is killed; check the run directory");
    pollfd descriptor{.fd = pipe, .events = POLLIN};
    if (poll(&descriptor, 1, 100) <= 0) {
      // A descendant can keep the pipe open after the worker has exited.
      if (worker.wait_for_exit(Duration(0)) && poll(&descriptor, 1, 0) <= 0) return output;
      continue;
    }
    std::array<char, 1 << 16> buffer;
    const ssize_t byte_count = read(pipe, buffer.data(), buffer.size());
    if (byte_count <= 0) return output;
    for (const char character : std::string_view(buffer.data(), byte_count)) {
      if (character != '\n' || (!output.empty() && output.back() != '\n')) output += character;
    }
    if (output.size() > max_bytes)
      throw SystemError("the service worker's output exceeds the limit of {}", format_bytes(max_bytes));
    if (!is_stopping) deadline = SteadyClock::now() + kWorkerHeartbeatTimeout;
  }
}

WorkerResponse run_worker_process(const ServiceConfig& config, const WorkerRequest& request,
                                  const std::function<bool()>& should_stop) {
  const FileDescriptor input(memfd_create("worker-request", MFD_CLOEXEC));
  std::array<int, 2> pipe_ends{};
  if (!input || pipe2(pipe_ends.data(), O_CLOEXEC) != 0) throw SystemError("cannot create a pipe: {}", format_errno());
  const FileDescriptor read_end(pipe_ends[0]);
  FileDescriptor write_end(pipe_ends[1]);
  write_all(input.get(), encode_worker_request(request), "the worker request");
  lseek(input.get(), 0, SEEK_SET);
  Subprocess worker({"/proc/self/exe", "service", std::string(kWorkerCommand)}, make_worker_environment(config),
                    {input.get(), write_end.get(), write_end.get()});
  write_end = FileDescriptor();

  const std::size_t max_bytes = (256 + 2 * request.nodes.size()) << 10;
  Strings lines = split(read_worker_output(worker, read_end.get(), max_bytes, should_stop), "\n");
  const auto status = worker.wait_for_exit(std::chrono::seconds(10));
  if (status != 0 || lines.empty()) {
    throw SystemError("the service worker ended with status {}: {}", status.value_or(-1),
                      sanitize_text(join(lines, "; "), 500));
  }
  WorkerResponse response = decode_worker_response(lines.back(), request);
  lines.pop_back();
  const std::string diagnostics = sanitize_text(join(lines, "; "), 500);
  if (!response.error && !diagnostics.empty()) response.error = diagnostics;
  return response;
}

}  // namespace

WorkerResponse SubprocessWorkerClient::send_request(WorkerRequest request, const std::function<bool()>& should_stop) {
  request.user = config_.account.name;
  request.site_file = config_.invocation.site_file;
  request.site_text = config_.site_text;
  request.mock_file = config_.invocation.mock_file;
  try {
    return run_worker_process(config_, request, should_stop);
  } catch (const SystemError& error) {
    return {.error = error.what()};
  }
}

}  // namespace slurm_rt::service
