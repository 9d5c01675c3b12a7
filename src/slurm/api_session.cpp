// Initializes libslurm, selects the cluster and contacts its controller.

#include <dlfcn.h>
#include <unistd.h>

#include <thread>

#include "api.h"
#include "reply.h"

namespace slurm_rt::api {
namespace {

// The records are never freed: working_cluster_rec points into them until the worker ends.
std::vector<slurmdb_cluster_rec_t*> load_cluster_records() {
  std::string all = "all";
  return get_list_items<slurmdb_cluster_rec_t>(slurmdb_get_info_cluster(all.data()));
}

Strings get_record_names(const std::vector<slurmdb_cluster_rec_t*>& records) {
  Strings names;
  for (const auto* record : records) names.push_back(copy_string(record->name));
  return names;
}

// Other calls would retry an unreachable controller for ten seconds or more; a ping tries once.
void wait_for_controller() {
  constexpr int kMaxRoundCount = 5;
  // A ping of a backup controller that is not configured fails immediately.
  const int controller_count = working_cluster_rec != nullptr ? 1 : 4;
  int first_error = 0;
  for (int round = 0; round < kMaxRoundCount; ++round) {
    for (int controller = 0; controller < controller_count; ++controller) {
      const int result = slurm_ping(controller);
      if (result == 0) return;
      if (first_error == 0) first_error = get_error_code(result);
    }
    std::this_thread::sleep_for(Duration(300));
  }
  throw SystemError("no Slurm controller answers: {}; check that slurmctld and munged run",
                    slurm_strerror(first_error));
}

}  // namespace

void initialize_library(const ClusterAddress& address, const bool& is_mock) {
  if (is_mock) {
    const auto check_mock = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "mock_slurm_check"));
    if (check_mock == nullptr) throw SystemError("mock_slurm was not loaded in place of libslurm; build or install it");
    if (const char* error_message = check_mock()) throw UsageError("{}", error_message);
  }
  const std::string conf_path = address.slurm_conf.empty() ? copy_string(getenv("SLURM_CONF")) : address.slurm_conf;
  // libslurm would wait a minute for the file to appear.
  if (!is_mock && !conf_path.empty() && access(conf_path.c_str(), R_OK) != 0) {
    throw SystemError("cannot read slurm.conf at {}: {}; correct {}", conf_path, format_errno(),
                      address.slurm_conf.empty() ? "SLURM_CONF" : "slurm_conf");
  }
  slurm_init(conf_path.empty() ? nullptr : conf_path.c_str());
}

const slurm_conf_t& load_controller_config() {
  static const auto configuration = load_reply("read the controller's configuration", skip_free<slurm_conf_t>,
                                               [](auto** reply) { return slurm_load_ctl_conf(0, reply); });
  return *configuration;
}

Strings load_cluster_names() {
  Strings names = get_record_names(load_cluster_records());
  if (names.empty()) throw SystemError("cannot list the clusters: slurmdbd is not set up, or does not answer");
  return names;
}

void select_cluster(const std::string& name) {
  const auto records = load_cluster_records();
  for (auto* record : records) {
    if (copy_string(record->name) == name) working_cluster_rec = record;
  }
  if (working_cluster_rec != nullptr) return;
  if (!records.empty())
    throw UsageError("unknown cluster '{}'; {}", name, format_suggestion(name, get_record_names(records)));

  const std::string local_name = load_cluster_name();
  if (to_lower(local_name) == name) return;
  if (copy_string(load_controller_config().accounting_storage_type).ends_with("slurmdbd")) {
    throw SystemError("cannot look up the cluster '{}': slurmdbd does not answer", name);
  }
  throw UsageError(
      "unknown cluster '{}': without slurmdbd only '{}' is known; give a site partition both its slurm_conf and its "
      "name in clusters",
      name, local_name);
}

std::string load_cluster_name() {
  wait_for_controller();
  return copy_string(load_controller_config().cluster_name);
}

}  // namespace slurm_rt::api
