// The client side of the controller's socket, and the location of a site's state.
#pragma once

#include "common/wire.h"

namespace mock_slurm {

inline constexpr const char* kClusterFileVariable = "SLURM_RT_MOCK";
inline constexpr const char* kStateDirectoryVariable = "SLURM_RT_MOCK_STATE";

// Returns the value of the environment variable `name`, or an empty string if it is not set.
std::string get_variable(const char* name);

// The mock site that the environment selects.
struct SiteLocation {
  fs::path cluster_file, state_directory;
  // A hash of the cluster file's content, kFormatVersion and the Slurm version. State with another digest is not used.
  std::string digest;

  // Creates the state directory if it does not exist.
  static SiteLocation load_from_environment();
};

// The controller keeps running while a connection is open.
class Connection {
 public:
  // Runs `program serve` if no controller is running. Throws Error.
  static Connection connect_or_start(const SiteLocation& location, const fs::path& program);
  // Returns nullopt if no controller is running.
  static std::optional<Connection> try_connect(const fs::path& state_directory);

  [[nodiscard]] const Handshake& get_handshake() const { return handshake_; }

  // Throws SlurmError.
  template <class Result = EmptyMessage, class Argument = EmptyMessage>
  Result call(std::string call_name, const Argument& argument = {}) {
    return decode<Result>(send_request(std::move(call_name), encode(argument)));
  }

  std::string cluster_name;  // empty selects the first cluster
  bool is_library_client = false;

 private:
  // Returns the payload of the reply.
  std::string send_request(std::string call_name, std::string payload);

  FileDescriptor socket_;
  Handshake handshake_;
};

}  // namespace mock_slurm
