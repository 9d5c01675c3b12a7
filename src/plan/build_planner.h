#pragma once

// Adds build and fetch cases to a plan: each build once for each node type, and each fetch once.

#include <map>

#include "placement.h"
#include "plan_builder.h"

namespace slurm_rt {

class BuildPlanner {
 public:
  BuildPlanner(const PlanRequest& request, const ClusterSnapshot& cluster, PlanBuilder& builder)
      : request_(request), cluster_(cluster), builder_(builder) {}

  // Returns the build cases that group.test requires on the node type `type_index`, and adds those that are new.
  CaseIds plan_builds(const Variant& variant, const PlacementGroup& group, std::uint32_t type_index,
                      PlacementResolver& placement);

 private:
  struct PlannedBuild {
    Build build;
    std::uint32_t type_index;
    CaseIds dependencies;
    CaseId case_id;
  };

  CaseId plan_fetch(const Build& build);
  CaseId add_build(Task task, const Build& build, const PlacementGroup& group, std::uint32_t type_index,
                   PlacementResolver& placement, const CaseIds& dependencies);

  const PlanRequest& request_;
  const ClusterSnapshot& cluster_;
  PlanBuilder& builder_;
  std::multimap<std::string, PlannedBuild> builds_by_label_;
  std::map<std::pair<std::string, std::string>, CaseId> fetches_;  // by build name and fetch command
};

}  // namespace slurm_rt
