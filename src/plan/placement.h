#pragma once

// Determines the nodes and the shape of jobs, in one site partition of one cluster.

#include <deque>

#include "slurm_rt/plan/planner.h"
#include "slurm_rt/plan/selection.h"

namespace slurm_rt {

using SelectedNodes = std::vector<const SelectedNode*>;

// Nodes on which a variant resolves to the same test and job shape, and which can therefore share a job.
struct PlacementGroup {
  Test test;
  JobShape shape;
  std::optional<std::string> fit_error;  // from check_job_fits()
  SelectedNodes nodes;

  [[nodiscard]] bool can_run() const { return test.skip_reason.empty() && !fit_error; }
};

class PlacementResolver {
 public:
  PlacementResolver(const PlanRequest& request, const SitePartition& site_partition, const ClusterSnapshot& cluster,
                    const std::vector<const ClusterSnapshot*>& all_clusters)
      : request_(request), site_partition_(site_partition), cluster_(cluster), all_clusters_(all_clusters) {}

  // Returns the nodes that `job` can use. The result is cached, and is valid for the lifetime of this object.
  const NodeSelection& get_selection(const JobRequirements& job);
  const NodeSelection& get_selection(const JobRequirements& job, const StateFilter& states);

  // Returns the variant's groups, among the nodes whose element of `is_allowed` is true.
  std::vector<PlacementGroup> make_groups(const Variant& variant, const std::vector<bool>& is_allowed);

  // Returns a message if `variant` applies to a node of `selection`, but requests GRES or features that no node of any
  // cluster has.
  [[nodiscard]] std::optional<std::string> find_unsatisfiable_request(const Variant& variant,
                                                                      const NodeSelection& selection) const;

  // Returns the shape of `job` for the partition and node type of `node`. The shape names no nodes.
  [[nodiscard]] JobShape make_job_shape(const JobRequirements& job, const SelectedNode& node) const;

  // Sets the constraint and exclude list of `shape` so that Slurm chooses only among `candidates`.
  void restrict_to_candidates(JobShape& shape, const JobRequirements& job, const SelectedNodes& candidates);

  // Returns the options of `job`, merged with those of the site partition and the command line.
  [[nodiscard]] JobOptions get_job_options(const JobRequirements& job) const;
  [[nodiscard]] const SitePartition& get_site_partition() const { return site_partition_; }
  [[nodiscard]] const std::vector<const ClusterSnapshot*>& get_all_clusters() const { return all_clusters_; }

 private:
  struct CachedSelection {
    JobOptions options;
    std::string states;
    NodeSelection selection;
  };

  const NodeSelection& get_cached_selection(const JobOptions& options, const StateFilter& states);
  [[nodiscard]] const NodeType& get_node_type(const SelectedNode& node) const;
  [[nodiscard]] Test resolve_test(const Variant& variant, const SelectedNode& node) const;
  // Returns the group that `node` would belong to, with no nodes in it.
  [[nodiscard]] PlacementGroup resolve_group(const Variant& variant, const SelectedNode& node) const;

  const PlanRequest& request_;
  const SitePartition& site_partition_;
  const ClusterSnapshot& cluster_;
  const std::vector<const ClusterSnapshot*>& all_clusters_;
  std::deque<CachedSelection> cached_selections_;
};

}  // namespace slurm_rt
