#include "common/connection.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "slurm_rt/base/error.h"
#include "slurm_rt/config/toml_value.h"

namespace mock_slurm {
namespace {

constexpr std::chrono::seconds kStartTimeout{30};

std::string hash_text(const std::string& text) {
  return fmt::format("{:016x}", std::hash<std::string>()(text));
}

fs::path create_private_directory() {
  const auto parent = get_variable("TMPDIR");
  auto directory = fs::path(parent.empty() ? "/tmp" : parent) / fmt::format("slurm-rt-mock-{}", geteuid());
  mkdir(directory.c_str(), 0700);
  struct stat status{};
  if (lstat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & 077) != 0) {
    throw SystemError("{} is not a directory that only uid {} can access; set {} to another directory",
                      directory.string(), geteuid(), kStateDirectoryVariable);
  }
  return directory;
}

}  // namespace

std::string get_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

SiteLocation SiteLocation::load_from_environment() {
  const auto file_name = get_variable(kClusterFileVariable);
  if (file_name.empty()) throw UsageError("set {} to a cluster file", kClusterFileVariable);
  const auto file = fs::absolute(file_name).lexically_normal();
  const auto digest =
      hash_text(fmt::format("{} {} {}", kFormatVersion, SLURM_VERSION_NUMBER, read_file(file, kMaxConfigBytes)));
  fs::path directory = get_variable(kStateDirectoryVariable);
  if (directory.empty()) {
    directory = create_private_directory() / hash_text(fs::weakly_canonical(file).string() + digest);
  }
  directory = fs::absolute(directory);
  create_directories_or_throw(directory);
  return {.cluster_file = file, .state_directory = directory, .digest = digest};
}

std::optional<Connection> Connection::try_connect(const fs::path& state_directory) {
  Connection connection;
  connection.socket_ = connect_socket(state_directory);
  try {
    connection.handshake_ = connection.call<Handshake>("hello");
  } catch (const SlurmError&) {
    return std::nullopt;  // no controller is running, or it was exiting
  }
  return connection;
}

Connection Connection::connect_or_start(const SiteLocation& location, const fs::path& program) {
  const auto deadline = SteadyClock::now() + kStartTimeout;
  for (Duration retry_delay{0}; SteadyClock::now() < deadline; retry_delay = Duration(5)) {
    if (auto connection = try_connect(location.state_directory)) {
      if (connection->handshake_.digest == location.digest) return std::move(*connection);
      throw UsageError("{} is in use for another cluster file; set {} to another directory",
                       location.state_directory.string(), kStateDirectoryVariable);
    }
    std::this_thread::sleep_for(retry_delay);
    const auto result =
        run_command({.argv = {program, "serve"}, .environment = get_current_environment(), .timeout = kStartTimeout});
    if (result.exit_status != 0) throw UsageError("{}", trim(result.output));
  }
  throw SystemError("the mock controller did not start; see {}/log", location.state_directory.string());
}

std::string Connection::send_request(std::string call_name, std::string payload) {
  if (!socket_) throw SlurmError{SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR};
  const auto frame = make_frame(encode(Request{.call_name = std::move(call_name),
                                               .cluster_name = cluster_name,
                                               .payload = std::move(payload),
                                               .is_library_call = is_library_client}));
  for (std::string_view unsent = frame; !unsent.empty();) {
    const auto sent_count = send(socket_.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
    if (sent_count < 0 && errno != EINTR) throw SlurmError{SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR};
    unsent.remove_prefix(std::max<ssize_t>(sent_count, 0));
  }
  for (std::string buffer; read_chunk(socket_.get(), buffer);) {
    if (auto bytes = take_frame(buffer)) {
      auto reply = decode<Reply>(std::move(*bytes));
      if (reply.error_code != 0) throw SlurmError{reply.error_code};
      return std::move(reply.payload);
    }
  }
  throw SlurmError{SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR};
}

}  // namespace mock_slurm
