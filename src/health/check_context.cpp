#include "slurm_rt/health/check_context.h"

#include <sys/utsname.h>

#include "slurm_rt/health/health_config.h"

namespace slurm_rt::health {
namespace {

std::optional<std::vector<unsigned>> parse_gpu_indices(const std::string& list) {
  std::vector<unsigned> indices;
  for (const auto& item : split(list, ",")) {
    const auto index = parse_integer(item);
    if (!index || *index < 0 || *index > UINT16_MAX) return std::nullopt;
    indices.push_back(static_cast<unsigned>(*index));
  }
  return indices;
}

}  // namespace

CheckContext make_check_context(const Environment& environment, HookPhase phase, const std::string& slurm_conf) {
  const auto get_variable = [&](const char* name) {
    const auto entry = environment.find(name);
    return entry == environment.end() ? std::string() : entry->second;
  };
  utsname system{};
  uname(&system);
  CheckContext context{.node = get_variable("SLURMD_NODENAME"), .host = system.nodename, .phase = phase};
  if (context.node.empty()) context.node = context.host.substr(0, context.host.find('.'));
  if (!is_safe_name(context.node)) {
    throw UsageError("'{}' is not the name of one node", sanitize_text(context.node, 80));
  }

  context.environment = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                         {"SLURMD_NODENAME", context.node},
                         {"SLURM_RT_CONTEXT", std::string(to_string(phase))}};
  const std::string conf_path = slurm_conf.empty() ? get_variable("SLURM_CONF") : slurm_conf;
  if (!conf_path.empty()) context.environment["SLURM_CONF"] = conf_path;
  if (phase == HookPhase::periodic) return context;

  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOB_UID", "SLURM_JOB_USER", "SLURM_JOB_PARTITION"}) {
    if (const std::string value = get_variable(name); is_safe_name(value)) context.environment[name] = value;
  }
  if (const auto uid = parse_integer(get_variable("SLURM_JOB_UID"))) context.job_uid = static_cast<uid_t>(*uid);
  const std::string gpus = get_variable("SLURM_JOB_GPUS");
  const auto indices = parse_gpu_indices(gpus);
  if (indices && !indices->empty()) context.environment["SLURM_JOB_GPUS"] = gpus;
  // With MIG, Slurm's indices refer to GPU instances and not to GPUs.
  if (!get_variable("CUDA_VISIBLE_DEVICES").contains("MIG")) context.job_gpus = indices;
  return context;
}

}  // namespace slurm_rt::health
