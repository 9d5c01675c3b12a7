#include "slurm_rt/plan/planner.h"

#include <algorithm>
#include <random>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/names.h"
#include "variant_planner.h"

namespace slurm_rt {
namespace {

// Returns a mask, by NodeId, of up to `sample_size` available nodes. The same `seed` and nodes give the same sample on
// every platform, which std::sample does not guarantee.
std::vector<bool> sample_nodes(const NodeSelection& selection, unsigned sample_size, unsigned seed) {
  std::mt19937_64 generator(seed);
  std::vector<std::pair<std::uint64_t, NodeId>> shuffled_nodes;
  for (const SelectedNode& node : selection.nodes) {
    if (node.readiness != Readiness::never) shuffled_nodes.emplace_back(generator(), node.id);
  }
  std::ranges::sort(shuffled_nodes);
  std::vector<bool> is_sampled(selection.exclusion_codes.size());
  for (std::size_t i = 0; i < sample_size && i < shuffled_nodes.size(); ++i)
    is_sampled[shuffled_nodes[i].second] = true;
  return is_sampled;
}

// Returns the nodes that the site and the command line select, in every partition and reservation that a test uses.
NodeSelection select_run_nodes(const PlanRequest& request, std::deque<PlacementResolver>& placements) {
  std::map<std::pair<std::string, std::string>, const Variant*> first_variant_by_destination;
  for (const Variant& variant : request.variants) {
    const JobOptions& options = variant.fixed_options;
    first_variant_by_destination.try_emplace({options.get_text("partition"), options.get_text("reservation")},
                                             &variant);
  }
  NodeSelection selection;
  for (PlacementResolver& placement : placements) {
    for (const auto& [destination, variant] : first_variant_by_destination) {
      const auto& [partition, reservation] = destination;
      JobRequirements job;
      if (!partition.empty()) job.options.set_option("partition", partition);
      if (!reservation.empty()) job.options.set_option("reservation", reservation);
      if (!request.local)
        with_error_location(variant->origin, [&] { validate_names(job.options, placement.get_all_clusters()); });
      merge_selection(selection, placement.get_selection(job));
    }
  }
  return selection;
}

// Adds the single case of a variant that applies to no selected node.
void add_unplaced_variant(const Variant& variant, const std::deque<PlacementResolver>& placements,
                          const NodeSelection& selection, PlanBuilder& builder) {
  std::optional<std::string> message;
  for (const PlacementResolver& placement : placements) {
    if (!message) message = placement.find_unsatisfiable_request(variant, selection);
  }
  // A request that no node can satisfy is probably a configuration error, so it must not let the run pass.
  builder.add_decided_case(
      builder.add_placeholder_task(variant, ""), {},
      message ? make_attempt(ErrorCode::no_node_fits, *message) : make_attempt(ErrorCode::no_selected_node_fits));
}

// Adds a case that does not pass for each case of `rerun_nodes` that is missing from the plan, because its test was
// renamed or its node is no longer selected.
void add_missing_rerun_cases(const NodesByLabel& rerun_nodes, const ClusterSnapshot& cluster, PlanBuilder& builder) {
  const Plan& plan = builder.get_plan();
  std::map<std::string, std::set<NodeId>> planned_nodes;  // by label
  for (const Case& planned_case : plan.cases) {
    const Task& task = plan.tasks[planned_case.task_id];
    if (task.role != Task::Role::test) continue;
    const NodeIds& nodes = planned_case.nodes.empty() ? plan.shapes[task.shape_index].candidates : planned_case.nodes;
    planned_nodes[task.get_label()].insert(nodes.begin(), nodes.end());
  }
  for (const auto& [label, node_names] : rerun_nodes) {
    const bool test_exists = planned_nodes.contains(label);
    const Attempt attempt =
        test_exists ? make_attempt(ErrorCode::rerun_node_not_selected) : make_attempt(ErrorCode::rerun_test_removed);
    const TaskId task_id = builder.add_placeholder_task({.name = label}, "");
    const NodeIds nodes = cluster.find_node_ids(node_names);
    if (nodes.empty() && !test_exists) builder.add_decided_case(task_id, {}, attempt);
    for (const NodeId id : nodes) {
      if (planned_nodes[label].insert(id).second) builder.add_decided_case(task_id, {id}, attempt);
    }
  }
}

}  // namespace

ClusterPlanned plan_cluster(const PlanRequest& request, const ClusterTarget& target, const ClusterSnapshot& cluster,
                            const std::vector<const ClusterSnapshot*>& all_clusters) {
  if (!request.local) validate_target(target, request.options, all_clusters);
  const NodesByLabel* rerun_nodes =
      request.rerun_selection.contains(cluster.name) ? &request.rerun_selection.at(cluster.name) : nullptr;
  std::deque<PlacementResolver> placements;
  for (const SitePartition& partition : target.partitions)
    placements.emplace_back(request, partition, cluster, all_clusters);
  NodeSelection selection = select_run_nodes(request, placements);
  selection.resize(cluster.nodes.size());
  const std::vector<bool> is_allowed = request.sample_size > 0 && rerun_nodes == nullptr
                                           ? sample_nodes(selection, request.sample_size, request.seed)
                                           : std::vector<bool>(cluster.nodes.size(), true);

  PlanBuilder builder(cluster);
  BuildPlanner build_planner(request, cluster, builder);
  std::deque<VariantPlanner> planners;
  for (PlacementResolver& placement : placements)
    planners.emplace_back(request, cluster, placement, builder, build_planner);
  for (const Variant& variant : request.variants) {
    const std::string label = format_variant_label(variant.name, variant.parameters);
    if (rerun_nodes != nullptr && !rerun_nodes->contains(label)) continue;
    if (!request.local) validate_overrides(variant, all_clusters);
    std::vector<bool> is_rerun_node;
    if (rerun_nodes != nullptr && !rerun_nodes->at(label).empty()) {
      is_rerun_node.resize(cluster.nodes.size());
      for (const NodeId id : cluster.find_node_ids(rerun_nodes->at(label))) is_rerun_node[id] = true;
    }
    bool is_placed = false;
    for (VariantPlanner& planner : planners) {
      if (planner.add_variant(variant, is_allowed, is_rerun_node)) is_placed = true;
    }
    if (!is_placed && !selection.nodes.empty()) add_unplaced_variant(variant, placements, selection, builder);
  }
  if (rerun_nodes != nullptr) add_missing_rerun_cases(*rerun_nodes, cluster, builder);
  return std::move(builder).finish([&](NodeId id) -> Exclusion {
    if (selection.is_excluded(id))
      return {.code = selection.exclusion_codes[id], .reason = selection.exclusion_reasons[id]};
    if (rerun_nodes != nullptr) return make_exclusion(ExclusionCode::nothing_to_rerun);
    if (!is_allowed[id]) return make_exclusion(ExclusionCode::not_in_sample, request.seed);
    return request.distribute ? make_exclusion(ExclusionCode::no_matching_test)
                              : make_exclusion(ExclusionCode::not_distributed);
  });
}

}  // namespace slurm_rt
