#include "slurm_rt/plan/geometry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/job_size.h"

namespace slurm_rt {
namespace {

std::int64_t compute_node_count(const JobOptions& options, const NodeType& node_type) {
  if (const auto node_count = get_requested_node_count(options)) return *node_count;
  const auto max_tasks_per_node =
      std::max<std::int64_t>(1, node_type.cpus / options.get_number("cpus-per-task").value_or(1));
  return divide_rounding_up(options.get_number("ntasks").value_or(1), max_tasks_per_node);
}

std::int64_t get_tasks_per_node(const JobOptions& options, const Geometry& geometry) {
  return options.get_number("ntasks-per-node").value_or(divide_rounding_up(geometry.tasks, geometry.nodes));
}

}  // namespace

Geometry resolve_geometry(JobOptions& options, const NodeType& node_type, const SitePartition& partition) {
  const auto node_count = compute_node_count(options, node_type);
  options.set_option("nodes", std::to_string(node_count));
  if (const auto per_node = options.get_number("ntasks-per-node"); per_node && !options.has_option("ntasks"))
    options.set_option("ntasks", std::to_string(node_count * *per_node));
  if (options.get_text("gpus-per-node") == "all")
    options.set_option("gpus-per-node", std::to_string(node_type.get_gres_count("gpu")));
  if (partition.whole_nodes) options.set_option("exclusive", "");

  Geometry geometry{.nodes = static_cast<unsigned>(node_count),
                    .tasks = static_cast<unsigned>(options.get_number("ntasks").value_or(node_count))};
  const auto tasks_per_node = get_tasks_per_node(options, geometry);
  const auto cpus_per_task = options.get_number("cpus-per-task").value_or(1);
  if (!partition.tasks_per_node.empty()) {
    if (!std::ranges::contains(partition.tasks_per_node, tasks_per_node)) {
      throw UsageError("the partition {} does not allow {} tasks per node; the choices are {}", partition.name,
                       tasks_per_node, fmt::join(partition.tasks_per_node, ", "));
    }
    // The site file allows this task count, so Slurm must not limit it by the CPU count.
    if (tasks_per_node > node_type.cpus) options.set_option("overcommit", "");
  }
  if (tasks_per_node > node_type.cpus && options.has_option("overcommit")) {
    // Slurm rejects this option even with --overcommit, and distributes the tasks evenly without it.
    options.values.erase("ntasks-per-node");
  } else if (cpus_per_task > 1 && node_count > 1 && geometry.tasks > node_count &&
             divide_rounding_up(geometry.tasks, tasks_per_node) == node_count) {
    // Without this option Slurm may split a task's CPUs between two nodes, and srun cannot start that task.
    options.set_option("ntasks-per-node", std::to_string(tasks_per_node));
  }
  const bool is_exclusive = options.has_option("exclusive") && options.get_text("exclusive").empty();
  geometry.cpus = is_exclusive ? node_count * node_type.cores
                               : std::min(node_count * node_type.cpus, geometry.tasks * cpus_per_task);
  return geometry;
}

std::expected<void, std::string> check_job_fits(const JobOptions& options, const Geometry& geometry,
                                                const NodeType& node_type) {
  const auto task_count = options.has_option("overcommit") ? 1 : get_tasks_per_node(options, geometry);
  const auto cpu_count =
      std::max(task_count * options.get_number("cpus-per-task").value_or(1), options.get_number("mincpus").value_or(0));
  if (cpu_count > node_type.cpus)
    return std::unexpected(fmt::format("needs {} CPUs a node, and the node has {}", cpu_count, node_type.cpus));
  const std::uint64_t memory_mib =
      options.get_number("mem").value_or(cpu_count * options.get_number("mem-per-cpu").value_or(0));
  if (memory_mib > node_type.memory_mib)
    return std::unexpected(fmt::format("needs {} MiB a node, and the node has {}", memory_mib, node_type.memory_mib));
  return {};
}

std::vector<NodeIds> cover_with_groups(const NodeIds& nodes, unsigned group_size) {
  std::vector<NodeIds> groups;
  for (std::size_t offset = 0; offset < nodes.size(); offset += group_size) {
    const auto first = nodes.begin() + static_cast<std::ptrdiff_t>(std::min(offset, nodes.size() - group_size));
    std::ranges::sort(groups.emplace_back(first, first + group_size));
  }
  return groups;
}

}  // namespace slurm_rt
