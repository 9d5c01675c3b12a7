#pragma once

// Plans the retest of drained nodes, for `run --return`.

#include "slurm_rt/plan/planner.h"

namespace slurm_rt {

// The name of a return's reservation is this prefix and the run's id.
inline constexpr std::string_view kReturnReservationPrefix = "slurm-rt-return-";

// Plans request.variants on the selected nodes that one of those tests drained. Nodes in service are included only as
// partners of a multi-node test, or as peers for a comparison. Throws UsageError.
ClusterPlanned plan_return(const PlanRequest& request, const ClusterTarget& target, const ClusterSnapshot& cluster,
                           const std::vector<const ClusterSnapshot*>& all_clusters);

// Sets the reservation of plan.return_batch, and adds it to each job shape that uses one of the batch's nodes.
void assign_reservation(Plan& plan, const std::string& reservation_name);

}  // namespace slurm_rt
