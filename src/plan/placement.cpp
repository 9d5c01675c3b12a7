#include "placement.h"

#include <algorithm>
#include <map>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/constraint.h"
#include "slurm_rt/plan/geometry.h"
#include "slurm_rt/plan/groups.h"
#include "slurm_rt/plan/names.h"

namespace slurm_rt {
namespace {

// A variant resolves to the same test on all nodes with the same partition and node type index.
using NodeContextKey = std::pair<const Partition*, std::uint32_t>;

const StateFilter& get_all_states_filter() {
  static const StateFilter filter("all");
  return filter;
}

// A constraint with a count, such as "a*2", allows nodes that lack the feature, so only Slurm can evaluate it.
void remove_counted_constraints(JobOptions& options) {
  std::erase_if(options.constraints, [](const std::string& constraint) { return constraint.contains('*'); });
}

}  // namespace

JobOptions PlacementResolver::get_job_options(const JobRequirements& job) const {
  if (request_.local) return {};
  JobOptions options = merge_job_options(site_partition_, job.options, request_.options);
  if (!job.pin_nodes.empty()) options.set_option("nodelist", job.pin_nodes);
  return options;
}

const NodeSelection& PlacementResolver::get_selection(const JobRequirements& job) {
  // A rerun reports on each of its nodes, in any state.
  const bool filters_by_state = request_.distribute && !request_.rerun_selection.contains(cluster_.name);
  return get_selection(job, filters_by_state ? *request_.distribute : get_all_states_filter());
}

const NodeSelection& PlacementResolver::get_selection(const JobRequirements& job, const StateFilter& states) {
  JobOptions options = get_job_options(job);
  if (!request_.distribute) remove_counted_constraints(options);
  return get_cached_selection(options, states);
}

const NodeSelection& PlacementResolver::get_cached_selection(const JobOptions& options, const StateFilter& states) {
  static const Strings selection_options = {"partition", "reservation",   "gres",
                                            "gpus",      "gpus-per-node", "gpus-per-task"};
  JobOptions key = options;
  std::erase_if(key.values, [&](const auto& entry) {
    return !contains(selection_options, entry.first) && !(entry.first == "nodes" && options.has_option("gpus"));
  });
  for (const CachedSelection& cached : cached_selections_) {
    if (cached.options == key && cached.states == states.get_text()) return cached.selection;
  }
  validate_names(key, all_clusters_);
  cached_selections_.push_back(
      {.options = key, .states = states.get_text(), .selection = select_nodes(cluster_, key, states, request_.wake)});
  return cached_selections_.back().selection;
}

const NodeType& PlacementResolver::get_node_type(const SelectedNode& node) const {
  return cluster_.node_types[cluster_.nodes[node.id].type_index];
}

Test PlacementResolver::resolve_test(const Variant& variant, const SelectedNode& node) const {
  return variant.resolve({.cluster = cluster_.name,
                          .site_partition = site_partition_.name,
                          .partition = node.partition->name,
                          .node_type = get_node_type(node)});
}

JobShape PlacementResolver::make_job_shape(const JobRequirements& job, const SelectedNode& node) const {
  JobShape shape{.options = get_job_options(job),
                 .site_partition = site_partition_.name,
                 .max_jobs = site_partition_.max_jobs,
                 .max_minutes = node.partition->max_minutes,
                 .max_nodes = node.partition->max_nodes,
                 .clean_env = site_partition_.clean_env};
  const std::uint32_t step_limit = cluster_.max_step_node_count;
  if (step_limit > 0 && (shape.max_nodes == 0 || shape.max_nodes > step_limit)) shape.max_nodes = step_limit;
  JobOptions& options = shape.options;
  if (!request_.distribute && !job.pin_nodes.empty() && !request_.local && !options.has_option("nodes")) {
    // A job whose options do not determine a size uses every node that it is pinned to.
    const auto pinned_count = std::ssize(expand_hostlist(job.pin_nodes));
    const bool has_size = options.has_option("ntasks") &&
                          (options.has_option("ntasks-per-node") || options.get_number("ntasks") < pinned_count);
    if (!has_size) options.set_option("nodes", std::to_string(pinned_count));
  }
  if (request_.group_size > 0) resize_job(options, request_.group_size, get_node_type(node));
  shape.geometry = resolve_geometry(options, get_node_type(node), site_partition_);
  if (request_.distribute || !options.has_option("partition")) options.set_option("partition", node.partition->name);
  // The planner has applied these. Slurm evaluates some constraints incorrectly for a pinned job.
  options.constraints.clear();
  options.nodelists.clear();
  options.excludes.clear();
  return shape;
}

void PlacementResolver::restrict_to_candidates(JobShape& shape, const JobRequirements& job,
                                               const SelectedNodes& candidates) {
  // Slurm cannot nest constraints, so it gets one, and the exclude list enforces the others.
  const Strings constraints = get_job_options(job).constraints;
  if (!constraints.empty()) {
    const auto multi_node =
        std::ranges::find_if(constraints, [](const std::string& text) { return Constraint(text).is_multi_node(); });
    shape.options.constraints = {multi_node != constraints.end() ? *multi_node : constraints.back()};
  }
  std::vector<bool> is_allowed(cluster_.nodes.size());
  for (const SelectedNode* node : candidates) {
    shape.candidates.push_back(node->id);
    is_allowed[node->id] = request_.wake || !cluster_.nodes[node->id].state.has_any_flag(NodeState::powered_down);
  }
  JobOptions unrestricted_options = shape.options;
  remove_counted_constraints(unrestricted_options);
  Strings excluded_names;
  for (const SelectedNode& node : get_cached_selection(unrestricted_options, get_all_states_filter()).nodes) {
    if (!is_allowed[node.id]) excluded_names.push_back(cluster_.nodes[node.id].name);
  }
  if (!excluded_names.empty()) shape.options.excludes = {compress_hosts(excluded_names)};
}

PlacementGroup PlacementResolver::resolve_group(const Variant& variant, const SelectedNode& node) const {
  const NodeType& node_type = get_node_type(node);
  PlacementGroup group{.test = resolve_test(variant, node)};
  Test& test = group.test;
  with_error_location(variant.origin, [&] {
    if (request_.local) {
      if (resolve_geometry(test.job.options, node_type, {}).nodes > 1)
        test.set_skip_code(ErrorCode::too_large_for_local);
      test.job = {};
    }
    group.shape = make_job_shape(test.job, node);
    // Without --distribute, Slurm chooses the nodes, and rejects a job that fits on none.
    if (!request_.distribute) return;
    if (const auto fits = check_job_fits(group.shape.options, group.shape.geometry, node_type); !fits)
      group.fit_error = fits.error();
  });
  return group;
}

std::optional<std::string> PlacementResolver::find_unsatisfiable_request(const Variant& variant,
                                                                         const NodeSelection& selection) const {
  std::optional<std::string> message;
  std::set<NodeContextKey> visited_contexts;
  for (const SelectedNode& node : selection.nodes) {
    const std::uint32_t type_index = cluster_.nodes[node.id].type_index;
    if (!visited_contexts.insert({node.partition, type_index}).second) continue;
    JobOptions options;
    try {
      const Test test = resolve_test(variant, node);
      if (!test.skip_reason.empty()) continue;
      options = test.job.options;
    } catch (const UsageError&) {
      options = variant.fixed_options;  // the other options need not be valid on a node that these exclude
    }
    if (!request_.distribute) remove_counted_constraints(options);
    for (const ClusterSnapshot* cluster : all_clusters_) {
      if (contains(get_missing_resources_by_type(*cluster, options), "")) return std::nullopt;
    }
    message = get_missing_resources_by_type(cluster_, options)[type_index];
  }
  return message;
}

std::vector<PlacementGroup> PlacementResolver::make_groups(const Variant& variant,
                                                           const std::vector<bool>& is_allowed) {
  const auto select_job_nodes = [&](const JobRequirements& job) {
    return with_error_location(variant.origin, [&] { return &get_selection(job); });
  };
  const JobRequirements fixed_job{.options = variant.fixed_options};
  std::vector<PlacementGroup> groups;
  std::vector<const NodeSelection*> selections;  // by group index
  Strings hardware_keys;                         // by group index

  const auto find_or_add_group = [&](const SelectedNode& node) {
    PlacementGroup group = resolve_group(variant, node);
    // The nodes of a job must run the same binaries, and the constraint "[a|b]" requires one feature on all of them.
    std::string hardware_key = group.test.builds.empty() ? "" : get_node_type(node).arch;
    if (request_.distribute && join(get_job_options(group.test.job).constraints, "").contains('['))
      hardware_key += join(get_node_type(node).features, ",");
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i].test == group.test && groups[i].shape == group.shape && groups[i].fit_error == group.fit_error &&
          hardware_keys[i] == hardware_key)
        return i;
    }
    selections.push_back(select_job_nodes(group.test.skip_reason.empty() ? group.test.job : fixed_job));
    hardware_keys.push_back(std::move(hardware_key));
    groups.push_back(std::move(group));
    return groups.size() - 1;
  };

  std::map<NodeContextKey, std::size_t> group_indexes;
  for (const SelectedNode& node : select_job_nodes(fixed_job)->nodes) {
    if (!is_allowed[node.id]) continue;
    const auto [entry, is_new] = group_indexes.try_emplace({node.partition, cluster_.nodes[node.id].type_index});
    if (is_new) entry->second = find_or_add_group(node);
    if (!selections[entry->second]->is_excluded(node.id)) groups[entry->second].nodes.push_back(&node);
  }
  std::erase_if(groups, [](const PlacementGroup& group) { return group.nodes.empty(); });
  return groups;
}

}  // namespace slurm_rt
