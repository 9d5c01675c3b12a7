// The libslurm functions for initialization, configuration and cluster selection.
#include <dlfcn.h>
#include <fmt/format.h>
#include <slurm/slurmdb.h>
#include <unistd.h>

#include <fstream>

#include "common/names.h"
#include "library/library.h"

extern "C" {
__attribute__((visibility("default"))) slurmdb_cluster_rec_t* working_cluster_rec = nullptr;
}

namespace mock_slurm {
namespace {

std::string configured_cluster;  // the ClusterName of the slurm.conf that slurm_init() read

// Connects on the first call. Throws Error.
Connection& get_connection() {
  static Connection connection = [] {
    Dl_info library{};
    dladdr(&configured_cluster, &library);
    const auto directory = fs::absolute(library.dli_fname).parent_path();
    auto opened = Connection::connect_or_start(SiteLocation::load_from_environment(), directory / "mock-slurm");
    opened.is_library_client = true;
    return opened;
  }();
  return connection;
}

std::string read_cluster_name(const std::string& slurm_conf) {
  std::ifstream lines(slurm_conf);
  for (std::string line; std::getline(lines, line);) {
    const auto fields = split(to_lower(line), "= #");
    if (fields.size() >= 2 && trim(line)[0] != '#' && fields[0] == "clustername") return fields[1];
  }
  return "";
}

}  // namespace

// Returns null if the mock is ready, or else an error message. slurm-rt finds this function with dlsym().
MOCK_EXPORT const char* mock_slurm_check() {
  static std::string error_message;
  try {
    get_connection();
    return nullptr;
  } catch (const std::exception& error) {
    error_message = error.what();
    return error_message.c_str();
  }
}

Connection& get_controller() {
  if (mock_slurm_check() != nullptr) throw SlurmError{SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR};
  auto& connection = get_connection();
  if (working_cluster_rec != nullptr) {
    connection.cluster_name = copy_c_string(working_cluster_rec->name);
  } else {
    const bool is_known = std::ranges::contains(connection.get_handshake().cluster_names, configured_cluster);
    connection.cluster_name = is_known ? configured_cluster : "";
  }
  return connection;
}

MOCK_EXPORT void slurm_init(const char* conf) {
  configured_cluster = read_cluster_name(conf != nullptr ? conf : get_variable("SLURM_CONF"));
}

MOCK_EXPORT char* slurm_strerror(int errnum) {
  return const_cast<char*>(get_error_message(errnum));
}

MOCK_EXPORT int slurm_ping(int /*dest*/) {
  return run_api_call([] { get_controller().call("ping"); });
}

MOCK_EXPORT int slurm_load_ctl_conf(time_t /*update_time*/, slurm_conf_t** reply) {
  return run_api_call([&] {
    const auto config = get_controller().call<ClusterConfig>("load_config");
    auto& arena = Arena::create(*reply);
    slurm_conf_t& conf = **reply;
    conf.last_update = time(nullptr);
    conf.cluster_name = arena.copy_string(config.cluster_name);
    conf.version = arena.copy_string(fmt::format("{}.{:02}.mock", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                                                 SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER)));
    conf.authtype = arena.copy_string("auth/mock");
    conf.slurm_user_id = config.is_caller_admin ? getuid() : 0;
    conf.accounting_storage_type =
        arena.copy_string(get_connection().get_handshake().has_accounting ? "accounting_storage/slurmdbd" : "");
    conf.accounting_storage_enforce = config.max_submit_jobs == INFINITE ? 0 : 3;  // associations and limits
    conf.max_job_cnt = config.max_job_count;
    conf.min_job_age = config.min_job_age_seconds;
    // Slurm's defaults. They need not match the mock, whose steps never wait for a failed node.
    conf.kill_wait = 30;
    conf.unkillable_timeout = 60;
    conf.control_cnt = 1;
    conf.control_machine = conf.control_addr = arena.allocate<char*>();
    conf.control_machine[0] = arena.copy_string("mock");
    conf.propagate_rlimits = arena.copy_string("ALL");
  });
}

MOCK_EXPORT release::ListHandle slurmdb_get_info_cluster(char* cluster_names) {
  if (mock_slurm_check() != nullptr || !get_connection().get_handshake().has_accounting) return nullptr;
  const auto& known_names = get_connection().get_handshake().cluster_names;
  const auto requested = to_lower(copy_c_string(cluster_names));
  auto* list = slurm_list_create([](void* record) { Arena::release(record); });
  for (const auto& name : requested.empty() || requested == "all" ? known_names : split(requested, ",")) {
    if (!std::ranges::contains(known_names, name)) continue;
    slurmdb_cluster_rec_t* record = nullptr;
    auto& arena = Arena::create(record);
    record->name = arena.copy_string(name);
    record->control_host = arena.copy_string("mock");
    record->dimensions = 1;
    slurm_list_append(list, record);
  }
  return list;
}

}  // namespace mock_slurm
