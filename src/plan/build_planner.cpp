#include "build_planner.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {

CaseIds BuildPlanner::plan_builds(const Variant& variant, const PlacementGroup& group, std::uint32_t type_index,
                                  PlacementResolver& placement) {
  CaseIds case_ids;
  for (const Build& build : group.test.builds) {
    const bool is_shared = !build.name.empty();
    Task task{.role = Task::Role::build,
              .name = is_shared ? build.name : variant.name,
              .parameters = is_shared ? KeyValuePairs() : variant.parameters,
              .spec = build.spec};
    CaseIds dependencies = case_ids;
    if (!build.fetch.empty()) dependencies.push_back(plan_fetch(build));
    const std::string label = task.get_label();
    const auto [first, last] = builds_by_label_.equal_range(label);
    auto entry = std::ranges::find_if(first, last, [&](const auto& candidate) {
      const PlannedBuild& planned = candidate.second;
      return planned.type_index == type_index && planned.dependencies == dependencies && planned.build == build;
    });
    if (entry == last) {
      const CaseId case_id = with_error_location(variant.origin, [&] {
        return add_build(std::move(task), build, group, type_index, placement, dependencies);
      });
      entry = builds_by_label_.emplace(
          label,
          PlannedBuild{.build = build, .type_index = type_index, .dependencies = dependencies, .case_id = case_id});
    }
    case_ids.push_back(entry->second.case_id);
  }
  return case_ids;
}

CaseId BuildPlanner::plan_fetch(const Build& build) {
  const auto [entry, is_new] = fetches_.try_emplace({build.name, build.fetch});
  if (is_new) {
    const ExecutionSpec spec{.env = build.spec.env,
                             .run = build.fetch,
                             .time_limit = build.spec.time_limit,
                             .copy = build.spec.copy,
                             .local = true};
    const TaskId task_id = builder_.add_task({.role = Task::Role::fetch, .name = build.name, .spec = spec}, {});
    entry->second = builder_.add_case({.task_id = task_id});
  }
  return entry->second;
}

CaseId BuildPlanner::add_build(Task task, const Build& build, const PlacementGroup& group, std::uint32_t type_index,
                               PlacementResolver& placement, const CaseIds& dependencies) {
  for (const CaseId id : dependencies) task.inputs.push_back(builder_.get_plan().cases[id].task_id);
  if (!build.fetch.empty()) task.spec.copy.clear();  // the fetch has copied these files
  task.spec.local = task.spec.local || request_.local;
  if (task.spec.local)
    return builder_.add_case({.task_id = builder_.add_task(std::move(task), {}), .dependencies = dependencies});

  // A build job has one node by default, and inherits the access options of its test.
  JobRequirements job = build.job;
  for (const char* name : {"partition", "account", "qos", "reservation"}) {
    if (!job.options.has_option(name) && group.shape.options.has_option(name))
      job.options.set_option(name, group.shape.options.get_text(name));
  }
  if (!job.options.has_option("nodes") && !job.options.has_option("ntasks")) job.options.set_option("nodes", "1");
  PlanRequest build_request{.wake = request_.wake};
  for (const char* name : {"account", "qos", "reservation", "comment", "nice", "export", "wckey"}) {
    if (request_.options.has_option(name)) build_request.options.set_option(name, request_.options.get_text(name));
  }
  build_request.options.excludes = request_.options.excludes;
  PlacementResolver build_placement(build_request, placement.get_site_partition(), cluster_,
                                    placement.get_all_clusters());

  const bool selects_own_nodes = !job.pin_nodes.empty() || !job.options.constraints.empty() ||
                                 !job.options.nodelists.empty() || build.job.options.has_option("partition");
  SelectedNodes candidates;
  if (selects_own_nodes) {
    for (const SelectedNode& node : build_placement.get_selection(job).nodes) candidates.push_back(&node);
  } else {
    candidates = group.nodes;
  }
  const auto has_type = [&](const SelectedNode* node) { return cluster_.nodes[node->id].type_index == type_index; };
  if (std::ranges::any_of(candidates, has_type)) std::erase_if(candidates, std::not_fn(has_type));
  if (candidates.empty()) {
    return builder_.add_decided_case(builder_.add_task(std::move(task), {}), {},
                                     make_attempt(ErrorCode::no_node_fits_build));
  }
  JobShape shape = build_placement.make_job_shape(job, *candidates.front());
  NodeIds pinned_nodes;
  if (candidates.size() == 1) {
    pinned_nodes = {candidates[0]->id};
  } else {
    build_placement.restrict_to_candidates(shape, job, candidates);
  }
  return builder_.add_case(
      {.task_id = builder_.add_task(std::move(task), shape), .nodes = pinned_nodes, .dependencies = dependencies});
}

}  // namespace slurm_rt
