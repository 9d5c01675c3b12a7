#include "common/wire.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

using FrameSize = std::uint32_t;

// `attach` is connect or bind. `sun_path` holds only 108 bytes, so the address refers to a descriptor of the directory.
FileDescriptor open_socket(const fs::path& state_directory, decltype(&connect) attach) {
  const FileDescriptor directory(open(state_directory.c_str(), O_PATH | O_CLOEXEC));
  FileDescriptor endpoint(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(static_cast<char*>(address.sun_path), "/proc/self/fd/{}/socket", directory.get());
  if (attach(endpoint.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  return endpoint;
}

}  // namespace

std::string make_frame(std::string_view bytes) {
  const auto size = static_cast<FrameSize>(bytes.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
}

std::optional<std::string> take_frame(std::string& buffer) {
  FrameSize size = 0;
  if (buffer.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, buffer.data(), sizeof size);
  if (buffer.size() < sizeof size + size) return std::nullopt;
  auto frame = buffer.substr(sizeof size, size);
  buffer.erase(0, sizeof size + size);
  return frame;
}

bool read_chunk(int fd, std::string& buffer) {
  std::array<char, 1 << 16> chunk;
  const auto byte_count = read(fd, chunk.data(), chunk.size());
  if (byte_count > 0) buffer.append(chunk.data(), byte_count);
  return byte_count > 0 || (byte_count < 0 && (errno == EINTR || errno == EAGAIN));
}

FileDescriptor connect_socket(const fs::path& state_directory) {
  return open_socket(state_directory, connect);
}

FileDescriptor create_listener(const fs::path& state_directory) {
  const auto path = state_directory / "socket";
  unlink(path.c_str());
  FileDescriptor listener = open_socket(state_directory, bind);
  // The mode of the state directory controls who can connect.
  if (!listener || chmod(path.c_str(), 0666) != 0 || listen(listener.get(), SOMAXCONN) != 0) return {};
  return listener;
}

}  // namespace mock_slurm
