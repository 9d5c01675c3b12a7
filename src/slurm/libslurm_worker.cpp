#include "libslurm_worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {
namespace {

// Sends and receives length-prefixed messages. `wait_until_ready` is called when `socket` would block, and may throw.
struct Channel {
  int socket;
  std::function<void(short events)> wait_until_ready;

  template <class Transfer>
  void transfer_all(std::size_t size, short events, Transfer&& transfer) const {
    for (std::size_t offset = 0; offset < size;) {
      const ssize_t count = transfer(offset);
      if (count > 0) {
        offset += count;
      } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        wait_until_ready(events);
      } else {
        throw WorkerLostError("libslurm ended its process");
      }
    }
  }

  void send_message(std::string_view message) const {
    const std::uint64_t size = message.size();
    const std::string bytes = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message);
    transfer_all(bytes.size(), POLLOUT, [&](std::size_t offset) {
      return send(socket, &bytes[offset], bytes.size() - offset, MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  }

  [[nodiscard]] std::string receive_bytes(std::size_t size) const {
    std::string bytes(size, '\0');
    transfer_all(size, POLLIN,
                 [&](std::size_t offset) { return recv(socket, &bytes[offset], size - offset, MSG_DONTWAIT); });
    return bytes;
  }

  [[nodiscard]] std::string receive_message() const {
    std::uint64_t size = 0;
    std::memcpy(&size, receive_bytes(sizeof size).data(), sizeof size);
    if (size > 1U << 30) throw WorkerLostError("a reply from libslurm is over 1 GiB");
    return receive_bytes(size);
  }
};

void poll_socket(int socket, short events, int milliseconds) {
  pollfd request{socket, events, 0};
  poll(&request, 1, milliseconds);
}

}  // namespace

LibslurmWorker::LibslurmWorker(const Environment& environment) : log_(memfd_create("libslurm-log", MFD_CLOEXEC)) {
  std::array<int, 2> socket_ends{};
  if (!log_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_ends.data()) != 0) {
    throw SystemError("cannot start a process for libslurm: {}", format_errno());
  }
  socket_ = FileDescriptor(socket_ends[0]);
  const FileDescriptor worker_end(socket_ends[1]);
  fcntl(log_.get(), F_SETFL, O_APPEND);
  child_.emplace(Strings{"/proc/self/exe", std::string(kWorkerArgument)}, environment,
                 Subprocess::Streams{.in = worker_end.get(), .out = log_.get(), .err = log_.get()});
}

std::string LibslurmWorker::send_request(std::string_view request, Duration timeout) {
  if (ftruncate(log_.get(), 0) != 0) throw SystemError("cannot clear libslurm's log: {}", format_errno());
  const auto start = SteadyClock::now();
  auto deadline = start + timeout;
  const int initial_interrupt_count = get_interrupt_count();
  const auto wait_for_socket = [&](short events) {
    const auto now = SteadyClock::now();
    if (get_interrupt_count() != initial_interrupt_count) deadline = std::min(deadline, now + std::chrono::seconds(2));
    if (now >= deadline) {
      throw WorkerLostError("the Slurm controller gave no answer in {}",
                            format_duration(std::chrono::round<std::chrono::seconds>(now - start)));
    }
    poll_socket(socket_.get(), events, 50);
  };
  const Channel channel{socket_.get(), wait_for_socket};
  channel.send_message(request);
  return channel.receive_message();
}

std::string LibslurmWorker::read_log() const {
  std::array<char, 4096> bytes{};
  const auto size = std::max<ssize_t>(0, pread(log_.get(), bytes.data(), bytes.size(), 0));
  Strings lines;
  for (std::string line : split({bytes.data(), static_cast<std::size_t>(size)}, "\n")) {
    for (const std::string_view level : {"error: ", "fatal: "}) {
      if (const auto offset = line.find(level); offset != std::string::npos) line.erase(0, offset + level.size());
    }
    if (!contains(lines, line)) lines.push_back(line);
  }
  return sanitize_text(join(lines, "; "), 500);
}

void LibslurmWorker::serve_requests(const std::function<std::string(const std::string&)>& handle_request) {
  // A signal to every process of a service must leave the parent able to cancel its jobs.
  for (const int signal_number : {SIGPIPE, SIGINT, SIGTERM, SIGHUP}) std::signal(signal_number, SIG_IGN);
  // A call that libslurm keeps retrying must not take effect after the parent was killed.
  std::thread([] {
    pollfd parent{STDIN_FILENO, POLLRDHUP, 0};
    TEMP_FAILURE_RETRY(poll(&parent, 1, -1));
    _exit(0);
  }).detach();

  const Channel channel{STDIN_FILENO, [](short events) { poll_socket(STDIN_FILENO, events, -1); }};
  try {
    while (true) channel.send_message(handle_request(channel.receive_message()));
  } catch (const WorkerLostError&) {
    return;
  }
}

}  // namespace slurm_rt
