// Serialization of messages, their framing, and the socket in the state directory.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>

#include "common/messages.h"

namespace mock_slurm {

template <class Message>
std::string encode(const Message& message) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(message);
  return std::move(bytes).str();
}

template <class Message>
Message decode(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  Message message{};
  cereal::BinaryInputArchive{stream}(message);
  return message;
}

// Returns `bytes` with a length prefix.
std::string make_frame(std::string_view bytes);

// Removes the first frame from `buffer` and returns its content. Returns nullopt if the frame is incomplete.
std::optional<std::string> take_frame(std::string& buffer);

// Appends the result of one read() to `buffer`. Returns false at end of file or on a permanent error.
bool read_chunk(int fd, std::string& buffer);

// Both return an empty descriptor on failure.
FileDescriptor connect_socket(const fs::path& state_directory);
FileDescriptor create_listener(const fs::path& state_directory);

}  // namespace mock_slurm
