#pragma once

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/model/node.h"

namespace slurm_rt {

// A file with one JSON line for each change of a node's state. Several processes may append to it at once.
class AuditLog {
 public:
  enum class Action : std::uint8_t { drain, undrain, reserve, return_to_service, unreserve, error };

  struct Entry {
    Action action = Action::error;
    Strings nodes;
    std::string reason;
    const Node* before = nullptr;
  };

  // Receives a line that could not be written. With a handler, such a failure does not prevent the change.
  using WriteFailureHandler = std::function<void(const std::string& line, const SystemError& error)>;

  fs::path file;          // empty to write nothing
  std::string cluster;    // may be empty
  std::string requester;  // such as "run 20270102-..."
  WriteFailureHandler on_write_failure;

  // Returns the user's own log. Mock runs have a separate file.
  static fs::path get_default_path(bool is_mock);

  // Returns after the line is on disk. Throws SystemError, unless `on_write_failure` is set.
  void append_entry(const Entry& entry) const;
};

}  // namespace slurm_rt
