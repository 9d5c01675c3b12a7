#pragma once

// `slurm-rt-hook --verify`, which `doctor` also runs on a node.

#include <string>

namespace slurm_rt::health {

inline constexpr int kExitNotVerified = 2;
inline constexpr int kExitPartlyVerified = 3;  // report_only is set, or this user cannot read the configuration

struct VerificationResult {
  int exit_status = 0;
  std::string message;
};

// Tests whether the hook would work on this node as HealthCheckProgram. Runs no check and writes nothing.
VerificationResult verify_setup(const std::string& config_file);

}  // namespace slurm_rt::health
