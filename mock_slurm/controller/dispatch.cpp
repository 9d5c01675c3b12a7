// Maps the name of a call to its handler.
#include "common/wire.h"
#include "controller/controller.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

struct Handler {
  std::string_view call_name;
  std::string (*invoke)(Cluster& cluster, Caller caller, const std::string& payload);
};

// Only for use in decltype.
template <class Result, class Argument>
Argument deduce_argument(Result (*handler)(Cluster&, Caller, const Argument&));

template <auto handler>
std::string invoke_handler(Cluster& cluster, Caller caller, const std::string& payload) {
  return encode(handler(cluster, caller, decode<decltype(deduce_argument(handler))>(payload)));
}

std::string get_cluster_name(Cluster& cluster, Caller /*caller*/, const EmptyMessage& /*request*/) {
  return cluster.name;
}

ClusterConfig load_config(Cluster& cluster, Caller caller, const EmptyMessage& /*request*/) {
  const auto to_slurm_limit = [](std::size_t count) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(count, INFINITE));
  };
  return {.cluster_name = cluster.name,
          .is_caller_admin = caller.is_admin,
          .max_submit_jobs = to_slurm_limit(cluster.settings.max_submit_jobs),
          .max_job_count = to_slurm_limit(cluster.settings.max_job_count),
          .min_job_age_seconds = static_cast<std::uint32_t>(cluster.settings.min_job_age.count())};
}

std::map<std::string, std::uint64_t> count_requests(Cluster& cluster, Caller /*caller*/,
                                                    const EmptyMessage& /*request*/) {
  return cluster.request_counts;
}

// These names appear in the `call` key of a fault and in the output of `mock-slurm show requests`.
constexpr auto kLibraryHandlers = std::to_array<Handler>({
    {"cancel", invoke_handler<cancel_job>},
    {"create_reservation", invoke_handler<create_reservation>},
    {"delete_reservation", invoke_handler<delete_reservation>},
    {"load_config", invoke_handler<load_config>},
    {"load_jobs", invoke_handler<load_jobs>},
    {"load_nodes", invoke_handler<load_nodes>},
    {"load_partitions", invoke_handler<load_partitions>},
    {"load_reservations", invoke_handler<load_reservations>},
    {"load_steps", invoke_handler<load_steps>},
    {"ping", invoke_handler<get_cluster_name>},
    {"stat_step", invoke_handler<load_step_usage>},
    {"submit", invoke_handler<submit_job>},
    {"update_node", invoke_handler<update_node>},
    {"will_run", invoke_handler<estimate_job_start>},
});

constexpr auto kInternalHandlers = std::to_array<Handler>({
    {"create_step", invoke_handler<create_step>},
    {"start_step", invoke_handler<start_step>},
    {"control", invoke_handler<apply_control_command>},
    {"count_requests", invoke_handler<count_requests>},
});

const Handler& get_handler(std::string_view call_name) {
  for (const auto handlers :
       {std::span<const Handler>(kLibraryHandlers), std::span<const Handler>(kInternalHandlers)}) {
    const auto found = std::ranges::find(handlers, call_name, &Handler::call_name);
    if (found != handlers.end()) return *found;
  }
  throw SystemError("unknown call '{}'", call_name);
}

}  // namespace

Reply dispatch_request(Cluster& cluster, Caller caller, const Request& request) {
  try {
    return {.payload = get_handler(request.call_name).invoke(cluster, caller, request.payload)};
  } catch (const SlurmError& error) {
    return {.error_code = error.code};
  }
}

Strings get_library_call_names() {
  Strings names;
  for (const auto& handler : kLibraryHandlers) names.emplace_back(handler.call_name);
  return names;
}

}  // namespace mock_slurm
