#pragma once

// The process that calls libslurm, and the message transport to it.

#include <functional>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/subprocess.h"

namespace slurm_rt {

// The worker exited or timed out. It is unknown whether the request took effect.
class WorkerLostError : public SystemError {
 public:
  using SystemError::SystemError;
};

// A second copy of this program that handles one request at a time.
class LibslurmWorker {
 public:
  explicit LibslurmWorker(const Environment& environment);

  // Returns the reply. An interrupt reduces `timeout` to 2 seconds, so an unresponsive controller cannot block Ctrl-C.
  std::string send_request(std::string_view request, Duration timeout);

  // Returns what libslurm logged during the last request. It reports the cause of some failures only there.
  [[nodiscard]] std::string read_log() const;

  // The worker's main loop. Returns when the parent closes the socket.
  static void serve_requests(const std::function<std::string(const std::string&)>& handle_request);

 private:
  FileDescriptor socket_;
  FileDescriptor log_;
  std::optional<Subprocess> child_;
};

}  // namespace slurm_rt
