#include "slurm_rt/plan/allocation.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/geometry.h"
#include "slurm_rt/plan/planner.h"

namespace slurm_rt {
namespace {

// The job already exists, so only the options that select a test's nodes have an effect.
void keep_selection_options(JobOptions& options) {
  static const Strings selection_options = {"partition", "gres", "gpus", "gpus-per-node"};
  if (options.has_option("gpus-per-task"))
    options.values.try_emplace("gpus-per-node", options.get_text("gpus-per-task"));
  std::erase_if(options.values, [](const auto& entry) { return !contains(selection_options, entry.first); });
}

Test adapt_to_single_task(Test test, const NodeType& node_type) {
  JobOptions options = test.job.options;
  if (resolve_geometry(options, node_type, {}).tasks > 1 || !test.job.flexible.empty())
    test.set_skip_code(ErrorCode::too_large_for_vet);
  keep_selection_options(test.job.options);
  for (Build& build : test.builds) build.spec.local = true;
  return test;
}

// Returns a cluster that consists of the allocation's nodes, all idle.
ClusterSnapshot make_allocation_snapshot(const Allocation& allocation, const std::optional<ClusterSnapshot>& cluster) {
  ClusterSnapshot snapshot;
  snapshot.name = cluster ? cluster->name : allocation.cluster;
  std::vector<NodeType>& node_types = snapshot.node_types;
  for (std::size_t i = 0; i < allocation.nodes.size(); ++i) {
    const Node* node = cluster ? cluster->find_node(allocation.nodes[i]) : nullptr;
    NodeType node_type = node != nullptr ? cluster->node_types[node->type_index]
                                         : NodeType{.sockets = 1, .cores = allocation.cpu_counts[i]};
    node_type.cpus = allocation.cpu_counts[i];
    const auto type_index = static_cast<std::uint32_t>(std::ranges::find(node_types, node_type) - node_types.begin());
    if (type_index == node_types.size()) node_types.push_back(std::move(node_type));
    snapshot.nodes.push_back({.name = allocation.nodes[i], .state = {NodeState::Base::idle}, .type_index = type_index});
  }
  std::ranges::sort(snapshot.nodes, is_host_less, &Node::name);
  snapshot.partitions.push_back(
      {.name = allocation.partition, .nodes = join(allocation.nodes, ","), .is_default = true});
  if (!cluster) return snapshot;
  for (const Partition& partition : cluster->partitions) {
    if (partition.name != allocation.partition)
      snapshot.partitions.push_back({.name = partition.name, .nodes = partition.nodes});
  }
  return snapshot;
}

}  // namespace

std::vector<unsigned> expand_cpu_counts(std::string_view text) {
  std::vector<unsigned> counts;
  for (const std::string& item : split(text, ",")) {
    const std::size_t suffix_start = item.ends_with(')') ? item.find("(x") : std::string::npos;
    const auto count = parse_integer(item.substr(0, suffix_start)).value_or(0);
    std::int64_t repeat_count = 1;
    if (suffix_start != std::string::npos)
      repeat_count = parse_integer(item.substr(suffix_start + 2, item.size() - suffix_start - 3)).value_or(0);
    if (count < 1 || count > UINT16_MAX || repeat_count < 1 ||
        static_cast<std::size_t>(repeat_count) > kMaxHosts - counts.size())
      throw UsageError("'{}' is not a list of counts, such as 16(x2),8", sanitize_text(text, 80));
    counts.insert(counts.end(), repeat_count, count);
  }
  return counts;
}

Allocation Allocation::load_from_environment(const Environment& environment) {
  const auto get_variable = [&](const char* name, const char* default_value = "") {
    const auto entry = environment.find(name);
    return entry == environment.end() || entry->second.empty() ? default_value : entry->second;
  };
  const std::string hostlist = get_variable("SLURM_JOB_NODELIST");
  if (get_variable("SLURM_JOB_ID").empty() || hostlist.empty()) {
    throw UsageError(
        "vet must run inside a Slurm job, but SLURM_JOB_ID or SLURM_JOB_NODELIST is not set; "
        "start it from sbatch or salloc, or use 'slurm-rt run --distribute'");
  }
  Allocation allocation{.cluster = get_variable("SLURM_CLUSTER_NAME", "cluster"),
                        .partition = get_variable("SLURM_JOB_PARTITION", "allocation"),
                        .nodes = with_error_location("SLURM_JOB_NODELIST", [&] { return expand_hostlist(hostlist); })};
  with_error_location("SLURM_JOB_CPUS_PER_NODE", [&] {
    allocation.cpu_counts = expand_cpu_counts(get_variable("SLURM_JOB_CPUS_PER_NODE"));
    if (allocation.cpu_counts.empty()) allocation.cpu_counts.assign(allocation.nodes.size(), 1);
    if (allocation.cpu_counts.size() != allocation.nodes.size()) {
      throw UsageError("the value lists {}, but SLURM_JOB_NODELIST has {}; leave both as Slurm set them",
                       format_count(allocation.cpu_counts.size(), "node"), allocation.nodes.size());
    }
  });
  return allocation;
}

ClusterPlanned plan_allocation(std::vector<Variant> variants, const Allocation& allocation,
                               const std::optional<ClusterSnapshot>& cluster) {
  for (Variant& variant : variants) {
    keep_selection_options(variant.fixed_options);
    variant.resolve = [resolve = variant.resolve, origin = variant.origin](const NodeContext& context) {
      Test test = resolve(context);
      return with_error_location(origin, [&] { return adapt_to_single_task(std::move(test), context.node_type); });
    };
  }
  const ClusterSnapshot snapshot = make_allocation_snapshot(allocation, cluster);
  ClusterPlanned planned = plan_cluster({.variants = std::move(variants), .distribute = StateFilter("all")},
                                        {.partitions = std::vector<SitePartition>(1)}, snapshot,
                                        {&snapshot, cluster ? &*cluster : &snapshot});
  for (Task& task : planned.plan.tasks) task.spec.local = true;  // srun in a test must not start another step
  for (Outcome& outcome : planned.decided_outcomes) {
    Attempt& attempt = outcome.attempt;
    if (!cluster && attempt.status == Status::skip && attempt.error_code != ErrorCode::too_large_for_vet)
      attempt = make_attempt(ErrorCode::node_resources_unknown, attempt.reason);
  }
  return planned;
}

}  // namespace slurm_rt
