// The `socket` check: the count of selected TCP, UDP and Unix sockets.
#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>

#include "../check_registry.h"
#include "slurm_rt/base/users.h"

namespace slurm_rt::health {
namespace {

// A row of /proc/net/PROTOCOL, in the notation of netstat -n.
struct SocketEntry {
  std::string state;
  std::string local;
  std::string remote;
  std::optional<std::int64_t> uid;
  std::string inode;
};

std::uint32_t parse_hex(std::string_view digits) {
  return static_cast<std::uint32_t>(std::strtoul(std::string(digits).c_str(), nullptr, 16));
}

// The kernel prints each 32-bit word of the address in host byte order.
std::string decode_endpoint(std::string_view field) {
  const std::string_view digits = take_until(field, ':');
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < std::min(digits.size() / 8, words.size()); ++i) {
    words.at(i) = parse_hex(digits.substr(i * 8, 8));
  }
  std::array<char, INET6_ADDRSTRLEN> address{};
  inet_ntop(digits.size() > 8 ? AF_INET6 : AF_INET, words.data(), address.data(), address.size());
  const std::uint32_t port = parse_hex(field);
  return fmt::format("{}:{}", address.data(), port == 0 ? "*" : std::to_string(port));
}

SocketEntry parse_internet_socket(const Strings& cells, bool is_udp) {
  static constexpr std::array kStates = {"",          "ESTABLISHED", "SYN_SENT",   "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2",
                                         "TIME_WAIT", "CLOSE",       "CLOSE_WAIT", "LAST_ACK", "LISTEN",    "CLOSING"};
  const std::uint32_t state_code = parse_hex(cells.at(3));
  const std::string state = state_code < kStates.size() ? kStates.at(state_code) : "";
  return {.state = is_udp && state == "CLOSE" ? "LISTEN" : state,
          .local = decode_endpoint(cells.at(1)),
          .remote = decode_endpoint(cells.at(2)),
          .uid = parse_integer(cells.at(7)),
          .inode = cells.at(9)};
}

SocketEntry parse_unix_socket(const Strings& cells) {
  constexpr std::uint32_t kAcceptingFlag = 0x10000;
  constexpr std::uint32_t kConnectedState = 3;
  SocketEntry socket{.local = cells.size() > 7 ? cells[7] : "", .inode = cells.at(6)};
  if (parse_hex(cells.at(5)) == kConnectedState) socket.state = "CONNECTED";
  if ((parse_hex(cells.at(3)) & kAcceptingFlag) != 0) socket.state = "LISTEN";
  return socket;
}

// Returns the targets, such as "socket:[1234]", of the file descriptors of all processes that match `program`.
std::set<std::string> list_open_files(const TextPattern& program, CheckExecution& execution) {
  const KernelFiles& files = execution.kernel_files;
  std::set<std::string> targets;
  for (Process& process : execution.processes) {
    if (!process.matches_program(program)) continue;
    const std::string directory = fmt::format("/proc/{}/fd/", process.get_pid());
    if (access(files.resolve_path(directory).c_str(), R_OK) != 0 && errno == EACCES) {
      throw SystemError("only root can see the sockets of {}", process.format_description());
    }
    std::error_code ignored;  // the descriptor may have been closed
    for (const auto& fd : files.list_directory(directory)) {
      targets.insert(fs::read_symlink(files.resolve_path(directory + fd), ignored));
    }
  }
  return targets;
}

class SocketCheck final : public CheckType {
 public:
  explicit SocketCheck(CheckReader& reader) {
    protocol_ = reader.read_pattern("protocol");
    state_ = reader.read_pattern("state");
    local_ = reader.read_pattern("local");
    remote_ = reader.read_pattern("remote");
    user_ = reader.read_pattern("user");
    program_ = reader.read_pattern("program");
    port_ = reader.table.read_integer("port", 1, UINT16_MAX);
    count_ = reader.read_range("count").with_default(kAtLeastOne);
    constexpr std::array kFilterKeys = {"protocol", "state", "local", "remote", "user", "program", "port"};
    if (std::ranges::none_of(kFilterKeys, [&](const char* key) { return reader.table.has_key(key); })) {
      reader.require_limit("port = 22");
    }
  }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the socket table");
    const auto program_files = program_.is_set() ? list_open_files(program_, execution) : std::set<std::string>();
    double count = 0;
    for (const std::string protocol : {"tcp", "tcp6", "udp", "udp6", "unix"}) {
      const std::string family = protocol.substr(0, protocol.find('6'));
      const bool is_selected = protocol_.is_regex() ? protocol_.matches_text(protocol)
                                                    : protocol_.matches_any({protocol, family, to_upper(family)});
      if (!is_selected) continue;
      const std::string path = "/proc/net/" + protocol;
      if (protocol != family && !fs::exists(execution.kernel_files.resolve_path(path))) continue;  // IPv6 is disabled
      const std::string table = execution.kernel_files.read_required_file(path);
      std::string_view rows = table;
      take_until(rows, '\n');  // the header
      while (!rows.empty()) {
        const Strings cells = split(take_until(rows, '\n'), " ");
        if (cells.size() < 7) continue;  // the continuation of a Unix socket name that contains a newline
        const SocketEntry socket =
            family == "unix" ? parse_unix_socket(cells) : parse_internet_socket(cells, family == "udp");
        if (program_.is_set() && !program_files.contains("socket:[" + socket.inode + "]")) continue;
        if (matches_filter(socket)) ++count;
      }
    }
    execution.check_count(format_filter(), count, count_);
  }

 private:
  [[nodiscard]] bool matches_filter(const SocketEntry& socket) const {
    if (port_ && !socket.local.ends_with(fmt::format(":{}", *port_))) return false;
    if (!state_.matches_any({socket.state, to_lower(socket.state)})) return false;
    if (!local_.matches_text(socket.local) || !remote_.matches_text(socket.remote)) return false;
    if (!user_.is_set()) return true;
    return socket.uid &&
           user_.matches_any({get_user_name(static_cast<unsigned>(*socket.uid)), std::to_string(*socket.uid)});
  }

  [[nodiscard]] std::string format_filter() const {
    Strings terms;
    if (port_) terms.push_back(fmt::format("port {}", *port_));
    for (const auto* pattern : {&protocol_, &state_, &local_, &remote_, &user_, &program_}) {
      if (pattern->is_set()) terms.push_back(pattern->get_input());
    }
    return fmt::format("sockets ({})", join(terms, ", "));
  }

  TextPattern protocol_, state_, local_, remote_, user_, program_;
  std::optional<std::int64_t> port_;
  Range count_;
};

}  // namespace

std::unique_ptr<CheckType> read_socket_check(CheckReader& reader) {
  return std::make_unique<SocketCheck>(reader);
}

}  // namespace slurm_rt::health
