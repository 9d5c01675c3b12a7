#pragma once

// The protocol by which the hook, which does not link libslurm, reaches the controller. The hook runs
// `slurm-rt health errand REQUEST` and reads the response from its output. Both messages are TOML. The two programs
// can be upgraded separately, so the keys never change and unknown keys are ignored.

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/subprocess.h"
#include "slurm_rt/health/health_config.h"
#include "slurm_rt/policy/drain_decision.h"

namespace slurm_rt::health {

// The exit status of `slurm-rt health errand` if the controller does not have the queried node.
inline constexpr int kExitUnknownNode = 5;

class UnknownNodeError : public SystemError {
 public:
  using SystemError::SystemError;
};

struct NodeRequest {
  std::string node;
  std::optional<NodeStateRequest> state_request;  // null to only query the node
  bool needs_partitions = false;                  // costs a second RPC
  Duration timeout{};
  std::string audit_log_path;  // empty to write no audit log
};

struct NodeResponse {
  Node node;                  // after the request
  NodeAttributes attributes;  // only for a query
  bool is_state_changed = false;
  std::string log_message;
};

std::string format_node_request(const NodeRequest& request);
std::string format_node_response(const NodeResponse& response);

// Both throw UsageError if `text` is invalid or has another format version.
NodeRequest parse_node_request(const std::string& text);
NodeResponse parse_node_response(const std::string& text);

// Returns `config.program`, or by default the slurm-rt in the directory of this executable.
std::string get_slurm_rt_path(const HealthConfig& config);

// Runs `program`, and returns within `request.timeout`. Throws UnknownNodeError, or another Error that says whether the
// controller or `program` failed.
NodeResponse send_node_request(const std::string& program, const Environment& environment, NodeRequest request);

}  // namespace slurm_rt::health
