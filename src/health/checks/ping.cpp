// The `ping` check: hosts reply to an ICMP echo request.
#include <netdb.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

constexpr int kPingAttemptCount = 3;

class IcmpSocket {
 public:
  // An unprivileged user may be allowed a datagram socket. Root can fall back to a raw socket.
  explicit IcmpSocket(int family) : is_ipv6_(family == AF_INET6) {
    const int protocol = is_ipv6_ ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    fd_ = FileDescriptor(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, protocol));
    is_raw_ = !fd_;
    if (is_raw_) fd_ = FileDescriptor(socket(family, SOCK_RAW | SOCK_CLOEXEC, protocol));
    if (!fd_) throw SystemError("cannot ping: {}", format_errno());
  }

  [[nodiscard]] int get_fd() const { return fd_.get(); }

  void send_echo_request() const {
    icmphdr request{};
    request.type = is_ipv6_ ? ICMP6_ECHO_REQUEST : ICMP_ECHO;
    request.un.echo.id = static_cast<std::uint16_t>(getpid());
    const std::uint32_t sum = htons(static_cast<std::uint16_t>(request.type << 8U)) + request.un.echo.id;
    request.checksum = static_cast<std::uint16_t>(~(sum + (sum >> 16U)));
    send(fd_.get(), &request, sizeof request, 0);
  }

  // The socket must be connected, so that every packet is from the expected host.
  [[nodiscard]] bool wait_for_echo_reply(Duration timeout) const {
    const auto deadline = SteadyClock::now() + timeout;
    for (; timeout.count() > 0; timeout = std::chrono::ceil<Duration>(deadline - SteadyClock::now())) {
      pollfd request{.fd = fd_.get(), .events = POLLIN};
      if (poll(&request, 1, static_cast<int>(timeout.count())) <= 0) break;
      std::array<unsigned char, 128> packet{};
      const ssize_t size = recv(fd_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
      const ssize_t ip_header_size = is_raw_ && !is_ipv6_ ? (packet[0] & 0xf) * 4 : 0;
      const int reply_type = is_ipv6_ ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY;
      if (size > ip_header_size && packet.at(ip_header_size) == reply_type) return true;
    }
    return false;
  }

 private:
  FileDescriptor fd_;
  bool is_ipv6_;
  bool is_raw_;
};

class PingCheck final : public CheckType {
 public:
  explicit PingCheck(CheckReader& reader) : interface_(reader.table.read_string("interface").value_or("")) {
    reader.table.require_key("hosts");
    reader.for_each_value("hosts", [&](const std::string& text) {
      const Strings hosts = split(text, ", ");
      if (hosts.empty()) throw UsageError("'{}' contains no host name", text);
      hosts_.insert(hosts_.end(), hosts.begin(), hosts.end());
    });
  }

  void run(CheckExecution& execution) const override {
    // Stops at the first failure, because waiting for more hosts could exceed the timeout.
    for (const auto& host : hosts_) {
      if (execution.get_status() != CheckStatus::fail) ping_host(host, execution);
    }
  }

 private:
  void ping_host(const std::string& host, CheckExecution& execution) const {
    execution.set_wait_target(host);
    const addrinfo hints{.ai_socktype = SOCK_DGRAM};
    addrinfo* address = nullptr;
    if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &address); error != 0) {
      execution.report_failure("cannot find the address of {}: {}", host, gai_strerror(error));
      return;
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address_owner(address, freeaddrinfo);
    const IcmpSocket socket(address->ai_family);
    if (!interface_.empty() &&
        setsockopt(socket.get_fd(), SOL_SOCKET, SO_BINDTODEVICE, interface_.c_str(), interface_.size()) != 0) {
      const CheckStatus status = errno == EPERM ? CheckStatus::unknown : CheckStatus::fail;
      execution.report_finding(status, fmt::format("cannot ping through {}: {}", interface_, format_errno()));
      return;
    }
    if (connect(socket.get_fd(), address->ai_addr, address->ai_addrlen) != 0) {
      execution.report_failure("cannot reach {}: {}", host, format_errno());
      return;
    }
    const Duration reply_timeout = std::min(Duration(1000), execution.timeout / (kPingAttemptCount + 1));
    for (int attempt = 0; attempt < kPingAttemptCount; ++attempt) {
      socket.send_echo_request();
      if (!socket.wait_for_echo_reply(reply_timeout)) continue;
      execution.report_pass(host + " answers");
      return;
    }
    execution.report_failure("{} answered 0 of {} pings", host, kPingAttemptCount);
  }

  std::string interface_;
  Strings hosts_;
};

}  // namespace

std::unique_ptr<CheckType> read_ping_check(CheckReader& reader) {
  return std::make_unique<PingCheck>(reader);
}

}  // namespace slurm_rt::health
