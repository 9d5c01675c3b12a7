#include "local_cluster.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "slurm_rt/base/clock.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/base/hostlist.h"

namespace slurm_rt {
namespace {

unsigned count_distinct_topology_values(std::string_view file) {
  std::set<std::string> values;
  for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    std::ifstream stream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file));
    if (std::string text; stream >> text) values.insert(text);
  }
  return std::max<unsigned>(1, values.size());
}

}  // namespace

ClusterSnapshot make_local_snapshot() {
  utsname system{};
  uname(&system);
  unsigned gpu_count = 0;
  while (fs::exists(fmt::format("/dev/nvidia{}", gpu_count))) ++gpu_count;
  ClusterSnapshot snapshot;
  snapshot.name = "local";
  snapshot.controller_time = static_cast<std::int64_t>(to_unix_seconds(get_wall_time()));
  snapshot.nodes = {{.name = get_short_host_name(), .state = {NodeState::Base::idle}}};
  snapshot.node_types = {
      {.cpus = static_cast<unsigned>(sysconf(_SC_NPROCESSORS_ONLN)),
       .sockets = count_distinct_topology_values("physical_package_id"),
       .cores = count_distinct_topology_values("thread_siblings_list"),
       .memory_mib = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) >> 20,
       .gres = gpu_count > 0 ? fmt::format("gpu:{}", gpu_count) : "",
       .arch = system.machine}};
  snapshot.partitions = {{.name = "local", .nodes = snapshot.nodes[0].name, .is_default = true}};
  return snapshot;
}

}  // namespace slurm_rt
