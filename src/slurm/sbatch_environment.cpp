#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "job_descriptor.h"
#include "reply.h"

namespace slurm_rt::api {
namespace {

// Without these a job keeps slurmd's limits, and a memlock or stack test would get another result than under sbatch.
void add_resource_limits(Environment& environment) {
  constexpr auto kLimits = std::to_array<std::pair<std::string_view, int>>({
      {"CPU", RLIMIT_CPU},
      {"FSIZE", RLIMIT_FSIZE},
      {"DATA", RLIMIT_DATA},
      {"STACK", RLIMIT_STACK},
      {"CORE", RLIMIT_CORE},
      {"RSS", RLIMIT_RSS},
      {"NPROC", RLIMIT_NPROC},
      {"NOFILE", RLIMIT_NOFILE},
      {"MEMLOCK", RLIMIT_MEMLOCK},
      {"AS", RLIMIT_AS},
  });
  const slurm_conf_t& conf = load_controller_config();
  const Strings excluded = split(to_upper(copy_string(conf.propagate_rlimits_except)), ", ");
  const Strings propagated = split(to_upper(copy_string(conf.propagate_rlimits)), ", ");
  for (const auto& [name, resource] : kLimits) {
    const auto is_listed = [&](const Strings& list) {
      return contains(list, "ALL") || contains(list, name) || contains(list, fmt::format("RLIMIT_{}", name));
    };
    rlimit limit{};
    if ((propagated.empty() || is_listed(propagated)) && !is_listed(excluded) && getrlimit(resource, &limit) == 0) {
      environment[fmt::format("SLURM_RLIMIT_{}", name)] = std::to_string(limit.rlim_cur);
    }
  }
}

void add_submitter_variables(Environment& environment) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const mode_t mask = umask(0);
  umask(mask);
  std::error_code ignored;
  environment["SLURM_SUBMIT_HOST"] = host.data();
  environment["SLURM_SUBMIT_DIR"] = fs::current_path(ignored);
  environment["SLURM_UMASK"] = fmt::format("{:04o}", mask);
  environment["SLURM_PRIO_PROCESS"] = std::to_string(getpriority(PRIO_PROCESS, 0));
}

void add_launcher_variables(Environment& environment) {
  environment.emplace("OMPI_MCA_plm_slurm_args", "--external-launcher");
  environment.emplace("PRTE_MCA_plm_slurm_args", "--external-launcher");
  for (const auto& [bootstrap, arguments] : {std::pair("HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"),
                                             {"I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"}}) {
    if (environment.emplace(bootstrap, "slurm").first->second == "slurm") {
      environment.emplace(arguments, "--external-launcher");
    }
  }
}

}  // namespace

Environment make_sbatch_environment(const JobRequest& request, const job_desc_msg_t& job) {
  constexpr auto kExportedOptions = std::to_array<std::pair<const char*, const char*>>({
      {"job-name", "SLURM_JOB_NAME"},
      {"ntasks", "SLURM_NTASKS"},
      {"ntasks", "SLURM_NPROCS"},
      {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
      {"ntasks-per-core", "SLURM_NTASKS_PER_CORE"},
      {"ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET"},
      {"cpus-per-task", "SLURM_CPUS_PER_TASK"},
      {"cpus-per-gpu", "SLURM_CPUS_PER_GPU"},
      {"mem-per-gpu", "SLURM_MEM_PER_GPU"},
      {"gpus", "SLURM_GPUS"},
      {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
      {"dependency", "SLURM_JOB_DEPENDENCY"},
      {"hint", "SLURM_HINT"},
  });
  const JobOptions& options = request.options;
  Environment environment = request.environment;
  for (const auto& [option, variable] : kExportedOptions) {
    if (options.has_option(option)) environment[variable] = options.get_text(option);
  }
  if (job.threads_per_core != NO_VAL16) environment["SLURM_THREADS_PER_CORE"] = std::to_string(job.threads_per_core);
  if (release::kExportsTresPerTask && job.tres_per_task != nullptr) {
    environment["SLURM_TRES_PER_TASK"] = job.tres_per_task;
  } else if (options.has_option("gpus-per-task")) {
    environment["SLURM_GPUS_PER_TASK"] = options.get_text("gpus-per-task");
  }
  if (job.tres_bind != nullptr && release::kExportsTresPerTask) environment["SLURM_TRES_BIND"] = job.tres_bind;
  if (options.has_option("export") && to_upper(options.get_text("export")) != "ALL") {
    environment["SLURM_EXPORT_ENV"] = options.get_text("export");
    environment["SLURM_GET_USER_ENV"] = "1";
  }
  add_submitter_variables(environment);
  add_resource_limits(environment);
  if (release::kSetsExternalLauncher) add_launcher_variables(environment);
  if (request.copy_environment) {
    for (const auto& [name, value] : Environment(environment)) {
      if (is_identifier(name)) environment["SLURM_RT_COPY_" + name] = value;
    }
  }
  return environment;
}

}  // namespace slurm_rt::api
