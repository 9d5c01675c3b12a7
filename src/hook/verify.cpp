#include "slurm_rt/hook/verify.h"

#include <sys/stat.h>
#include <unistd.h>

#include "slurm_rt/base/path_security.h"
#include "slurm_rt/health/check_context.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/hook/node_request.h"

namespace slurm_rt::health {

VerificationResult verify_setup(const std::string& config_file) {
  if (access(config_file.c_str(), R_OK) != 0 && errno == EACCES)
    return {kExitPartlyVerified, fmt::format("only root can read {}, so run this as root", config_file)};
  HealthConfig config;
  try {
    require_trusted_path(config_file);
    // require_trusted_path() also trusts the current user, but slurmd runs the hook as root.
    if (struct stat status{}; stat(config_file.c_str(), &status) == 0 && status.st_uid != 0)
      throw UsageError("{} must belong to root", config_file);
    config = load_health_config(config_file);
  } catch (const Error& error) {
    return {kExitNotVerified, error.what()};
  }
  try {
    // HealthCheckProgram gets no other variable.
    const Environment environment = {{"SLURMD_NODENAME", get_current_environment()["SLURMD_NODENAME"]}};
    const CheckContext context = make_check_context(environment, HookPhase::periodic, config.slurm_conf);
    send_node_request(get_slurm_rt_path(config), context.environment,
                      {.node = context.node, .timeout = Duration(20'000)});
  } catch (const UnknownNodeError& error) {
    return {kExitNotVerified,
            fmt::format("{}; run this on a compute node, as in: srun slurm-rt-hook --verify", error.what())};
  } catch (const Error& error) {
    const std::string hint =
        config.slurm_conf.empty() ? "; if slurm.conf is not at the default path, set slurm_conf in " + config_file : "";
    return {kExitNotVerified, fmt::format("the hook could not drain this node: {}{}", error.what(), hint)};
  }
  if (config.report_only) return {kExitPartlyVerified, config_file + " has report_only, so the hook only logs"};
  return {0, fmt::format("{} has {}, and the controller answers", config_file,
                         format_count(config.checks.size(), "check"))};
}

}  // namespace slurm_rt::health
