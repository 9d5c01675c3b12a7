#include "shared_options.h"

#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {

void declare_selection_options(CommandLine& command, JobOptions& options) {
  const auto add_job_option = [&](const std::string& names, const std::string& value_name, const std::string& help) {
    const std::string name = names.substr(names.rfind("--") + 2);
    command.add_option(
        names, value_name, [&options, name](const std::string& value) { options.set_option(name, value); }, help);
  };
  add_job_option("-M,--clusters", "NAMES", "These clusters, or all");
  add_job_option("-p,--partition", "NAMES", "Nodes in any of these partitions, of Slurm or of the site file");
  add_job_option("-w,--nodelist", "HOSTLIST", "Only these nodes");
  add_job_option("-x,--exclude", "HOSTLIST", "Not these nodes");
  add_job_option("-C,--constraint", "FEATURES", "Only nodes that meet this constraint");
  add_job_option("-A,--account", "NAME", "Charge this account");
  add_job_option("-q,--qos", "NAME", "Use this quality of service");
  add_job_option("--reservation", "NAME", "Only the nodes of this reservation, inside it");
  command.add_option(
      "-J,--job-option", "OPTION", [&options](const std::string& input) { options.add_options(input); },
      "An sbatch option, such as -J gres=gpu:2; may be repeated");
}

void declare_suite_options(CommandLine& command, SuiteRequest& request, const std::string& default_suite) {
  command.add_option("SUITE", "PATH", request.paths,
                     "TOML files, or directories of them; default: the built-in " + default_suite + " suite");
  command.add_option("-n,--name", "GLOB", request.name_globs, "Only tests whose name matches; may be repeated");
  command.add_option("-t,--tag", "TAG", request.tags, "Only tests with this tag; if repeated, with all of them");
  command.add_option("--set", "VAR=VALUE", request.settings, "Set a variable, or choose one value of a matrix");
}

std::vector<ClusterTarget> resolve_cluster_targets(const Site& site, const JobOptions& options,
                                                   const std::string& mock_file) {
  return choose_targets(site, options, [&] { return LibslurmController({}, mock_file).load_cluster_names(); });
}

}  // namespace slurm_rt
