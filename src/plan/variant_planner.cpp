#include "variant_planner.h"

#include <algorithm>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"
#include "slurm_rt/plan/geometry.h"
#include "slurm_rt/plan/groups.h"

namespace slurm_rt {
namespace {

bool is_available(const SelectedNode* node) {
  return node->readiness != Readiness::never;
}

Attempt make_skip_attempt(const Test& test) {
  return {.status = Status::skip, .reason = test.skip_reason, .error_code = test.skip_code};
}

NodeIds get_node_ids(const SelectedNodes& nodes) {
  NodeIds ids;
  ids.reserve(nodes.size());
  for (const SelectedNode* node : nodes) ids.push_back(node->id);
  return ids;
}

// Returns the group for a test that runs once: preferably one that can run it, then the one with most available nodes.
const PlacementGroup& choose_best_group(const std::vector<PlacementGroup>& groups) {
  return *std::ranges::max_element(groups, {}, [](const PlacementGroup& group) {
    return std::pair(group.can_run(), std::ranges::count_if(group.nodes, is_available));
  });
}

// The nodes of one case, and the node type whose build they run.
struct CaseNodes {
  NodeIds nodes;
  std::uint32_t build_type_index;
};

// Covers `nodes` with groups of one node type each. The types with fewer than `group_size` nodes form the last groups,
// which are completed with nodes of the most common type, and run its build.
std::vector<CaseNodes> cover_by_node_type(const NodeIds& nodes, unsigned group_size, const ClusterSnapshot& cluster) {
  std::map<std::uint32_t, NodeIds> nodes_by_type;
  for (const NodeId id : nodes) nodes_by_type[cluster.nodes[id].type_index].push_back(id);
  const auto& [common_type_index, common_nodes] =
      *std::ranges::max_element(nodes_by_type, {}, [](const auto& entry) { return entry.second.size(); });
  std::vector<CaseNodes> groups;
  const auto add_groups = [&](const NodeIds& members, std::uint32_t type_index) {
    for (NodeIds& group : cover_with_groups(members, group_size))
      groups.push_back({.nodes = std::move(group), .build_type_index = type_index});
  };
  NodeIds remaining_nodes;
  for (const auto& [type_index, members] : nodes_by_type) {
    if (members.size() >= group_size) {
      add_groups(members, type_index);
    } else {
      remaining_nodes.insert(remaining_nodes.end(), members.begin(), members.end());
    }
  }
  if (common_nodes.size() >= group_size) {
    for (std::size_t i = 0; remaining_nodes.size() % group_size != 0; ++i) remaining_nodes.push_back(common_nodes[i]);
  }
  add_groups(remaining_nodes, common_type_index);
  return groups;
}

}  // namespace

VariantPlanner::VariantPlanner(const PlanRequest& request, const ClusterSnapshot& cluster, PlacementResolver& placement,
                               PlanBuilder& builder, BuildPlanner& build_planner)
    : request_(request), cluster_(cluster), placement_(placement), builder_(builder), build_planner_(build_planner) {
  for (const Variant& variant : request.variants) {
    for (const std::string& name : variant.depends_on) dependency_cases_.try_emplace(name);
  }
}

bool VariantPlanner::add_variant(const Variant& variant, const std::vector<bool>& is_allowed,
                                 const std::vector<bool>& is_rerun_node) {
  const CaseId first_case_id = builder_.get_plan().cases.size();
  is_rerun_node_ = is_rerun_node;
  // The rerun of a test that runs once uses only the nodes that it failed on.
  const bool uses_previous_nodes = !request_.distribute && !is_rerun_node.empty();
  const auto groups = placement_.make_groups(variant, uses_previous_nodes ? is_rerun_node : is_allowed);
  if (groups.empty()) return false;
  if (request_.distribute) {
    const bool can_run_in_any_group = std::ranges::any_of(groups, &PlacementGroup::can_run);
    for (const PlacementGroup& group : groups) {
      if (!group.test.skip_reason.empty()) {
        decide_per_node(variant, group.nodes, make_skip_attempt(group.test));
      } else if (group.fit_error) {
        // A job that fits on no node is probably a configuration error, so it must not let the run pass.
        decide_per_node(variant, group.nodes,
                        can_run_in_any_group ? make_attempt(ErrorCode::node_too_small, *group.fit_error)
                                             : make_attempt(ErrorCode::all_nodes_too_small, *group.fit_error));
      } else {
        place_distributed(variant, group);
      }
    }
  } else {
    place_once(variant, choose_best_group(groups));
  }
  record_dependency_cases(variant, first_case_id);
  return true;
}

void VariantPlanner::decide_once(const Variant& variant, Attempt attempt) {
  const TaskId task_id = builder_.add_placeholder_task(variant, placement_.get_site_partition().name);
  builder_.add_decided_case(task_id, {}, std::move(attempt));
}

void VariantPlanner::decide_per_node(const Variant& variant, const SelectedNodes& nodes,
                                     const std::optional<Attempt>& attempt) {
  if (nodes.empty()) return;
  const TaskId task_id = builder_.add_placeholder_task(variant, placement_.get_site_partition().name);
  for (const SelectedNode* node : nodes) {
    if (!is_requested(node->id)) continue;
    builder_.add_decided_case(task_id, {node->id},
                              attempt ? *attempt : make_attempt(ErrorCode::node_unavailable, node->unavailable_reason));
  }
}

void VariantPlanner::place_distributed(const Variant& variant, const PlacementGroup& group) {
  SelectedNodes available;
  SelectedNodes unavailable;
  std::ranges::partition_copy(group.nodes, std::back_inserter(available), std::back_inserter(unavailable),
                              is_available);
  decide_per_node(variant, unavailable, std::nullopt);
  if (available.empty()) return;
  if (!group.test.job.flexible.empty() && request_.group_size == 0) {
    place_flexible(variant, group);
    return;
  }
  const unsigned node_count = group.shape.geometry.nodes;
  if (available.size() < node_count) {
    decide_per_node(variant, available, make_attempt(ErrorCode::too_few_nodes, node_count, available.size()));
    return;
  }
  if (node_count > 1) {
    // Groups idle nodes together, so that they wait for no busy node; and within those, nodes of the same type.
    std::ranges::stable_sort(available, [&](const SelectedNode* a, const SelectedNode* b) {
      if (a->readiness != b->readiness) return a->readiness < b->readiness;
      return get_type_index(a->id) < get_type_index(b->id);
    });
  }

  const bool has_builds = !group.test.builds.empty();
  const NodeIds node_ids = get_node_ids(available);
  std::vector<CaseNodes> cases;
  if (node_count > 1 && !request_.all_pairs && has_builds) {
    cases = cover_by_node_type(node_ids, node_count, cluster_);
  } else {
    for (NodeIds& nodes : request_.all_pairs ? make_all_pairs(node_ids) : cover_with_groups(node_ids, node_count)) {
      const std::uint32_t type_index = has_builds ? get_type_index(nodes[0]) : 0;
      cases.push_back({.nodes = std::move(nodes), .build_type_index = type_index});
    }
  }
  std::map<std::uint32_t, PlannedTask> tasks_by_type;
  for (const auto& [nodes, type_index] : cases) {
    if (std::ranges::none_of(nodes, [&](NodeId id) { return is_requested(id); })) continue;
    const auto [entry, is_new] = tasks_by_type.try_emplace(type_index);
    if (is_new) entry->second = add_task(variant, group, group.shape, type_index);
    add_cases(variant, entry->second, nodes);
  }
}

void VariantPlanner::place_once(const Variant& variant, const PlacementGroup& group) {
  if (!group.can_run()) {
    decide_once(variant, make_skip_attempt(group.test));
    return;
  }
  if (!group.test.job.flexible.empty()) {
    place_flexible(variant, group);
    return;
  }
  // The builds are for the node type with the most available nodes.
  std::map<std::uint32_t, unsigned> available_counts;  // by type index
  for (const SelectedNode* node : group.nodes) available_counts[get_type_index(node->id)] += is_available(node) ? 1 : 0;
  const auto [type_index, available_count] =
      *std::ranges::max_element(available_counts, {}, [](const auto& entry) { return entry.second; });
  const unsigned node_count = group.shape.geometry.nodes;
  SelectedNodes candidates = group.nodes;
  if (!group.test.builds.empty() && available_count >= node_count)
    std::erase_if(candidates, [&](const SelectedNode* node) { return get_type_index(node->id) != type_index; });

  JobShape shape = group.shape;
  const bool is_pinned = candidates.size() == node_count &&
                         (request_.local || !placement_.get_job_options(group.test.job).nodelists.empty());
  if (!is_pinned) placement_.restrict_to_candidates(shape, group.test.job, candidates);
  add_cases(variant, add_task(variant, group, shape, type_index), is_pinned ? get_node_ids(candidates) : NodeIds());
}

void VariantPlanner::place_flexible(const Variant& variant, PlacementGroup group) {
  JobRequirements& job = group.test.job;
  const NodeSelection& selection = placement_.get_selection(job, StateFilter(job.flexible));
  std::erase_if(group.nodes,
                [&](const SelectedNode* node) { return !is_available(node) || selection.is_excluded(node->id); });
  if (group.nodes.size() < job.min_nodes) {
    decide_once(variant, make_attempt(ErrorCode::too_few_nodes_in_state, format_count(job.min_nodes, "node"),
                                      job.flexible, group.nodes.size()));
    return;
  }
  job.options.set_option("nodes", std::to_string(group.nodes.size()));
  const SelectedNode& first_node = *group.nodes[0];
  const JobShape shape =
      with_error_location(variant.origin, [&] { return placement_.make_job_shape(job, first_node); });
  if (shape.geometry.nodes != group.nodes.size())
    throw UsageError("{}: a flexible test uses every matching node; remove -J nodes", variant.origin);
  add_cases(variant, add_task(variant, group, shape, get_type_index(first_node.id)), get_node_ids(group.nodes));
}

VariantPlanner::PlannedTask VariantPlanner::add_task(const Variant& variant, const PlacementGroup& group,
                                                     const JobShape& shape, std::uint32_t type_index) {
  Task task{.name = variant.name, .parameters = variant.parameters, .spec = group.test.spec};
  task.spec.local = request_.local;
  CaseIds build_case_ids = build_planner_.plan_builds(variant, group, type_index, placement_);
  for (const CaseId id : build_case_ids) task.inputs.push_back(builder_.get_plan().cases[id].task_id);
  return {.task_id = builder_.add_task(std::move(task), shape), .build_case_ids = std::move(build_case_ids)};
}

void VariantPlanner::add_cases(const Variant& variant, const PlannedTask& task, const NodeIds& nodes) {
  CaseIds dependencies = task.build_case_ids;
  const auto add_dependencies = [&](const CaseIds& ids) {
    dependencies.insert(dependencies.end(), ids.begin(), ids.end());
  };
  for (const std::string& name : variant.depends_on) {
    const DependencyCases& cases = dependency_cases_.at(name);
    bool is_planned = !cases.all.empty();
    if (request_.distribute) {
      for (const NodeId node : nodes) {
        if (const auto entry = cases.by_node.find(node); entry != cases.by_node.end()) {
          add_dependencies(entry->second);
        } else {
          is_planned = false;
        }
      }
    } else {
      add_dependencies(cases.all);
    }
    // In a rerun, a dependency that is not planned has passed in the earlier run.
    if (!is_planned && !request_.rerun_selection.contains(cluster_.name)) {
      builder_.add_decided_case(task.task_id, nodes, make_attempt(ErrorCode::dependency_not_planned, name));
      return;
    }
  }
  if (dependencies.size() > 1) {
    std::ranges::sort(dependencies);
    dependencies.erase(std::ranges::unique(dependencies).begin(), dependencies.end());
  }
  for (unsigned repeat = 0; repeat < request_.repeat_count; ++repeat)
    builder_.add_case({.task_id = task.task_id, .nodes = nodes, .dependencies = dependencies, .repeat = repeat});
}

void VariantPlanner::record_dependency_cases(const Variant& variant, CaseId first_case_id) {
  const Plan& plan = builder_.get_plan();
  for (const std::string& name : std::set{variant.name, format_variant_label(variant.name, variant.parameters)}) {
    const auto entry = dependency_cases_.find(name);
    if (entry == dependency_cases_.end()) continue;
    for (CaseId id = first_case_id; id < plan.cases.size(); ++id) {
      if (plan.get_case_task(id).role != Task::Role::test) continue;
      entry->second.all.push_back(id);
      for (const NodeId node : plan.cases[id].nodes) entry->second.by_node[node].push_back(id);
    }
  }
}

}  // namespace slurm_rt
