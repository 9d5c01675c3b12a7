#include "jobs.h"

namespace slurm_rt {

bool is_slurm_job(const RunState& run, const ClusterState& cluster, const Job& job) {
  return job.slurm_id || (run.info.dry_run && !cluster.plan.get_case_task(job.sequences[0].cases[0]).spec.local);
}

NodeIds get_job_nodes(const ClusterState& cluster, std::uint32_t job_index) {
  const Job& job = cluster.jobs[job_index];
  if (NodeIds nodes = job.get_nodes(); !nodes.empty()) return nodes;
  for (const Attempt& attempt : cluster.cases[job.sequences[0].cases[0]].attempts) {
    if (attempt.job_index == job_index) return attempt.nodes;
  }
  return {};
}

Geometry get_job_size(const Plan& plan, const Job& job) {
  const Geometry& size = plan.get_case_shape(job.sequences[0].cases[0]).geometry;
  const auto width = static_cast<unsigned>(job.sequences.size());
  return {.nodes = size.nodes * width, .tasks = size.tasks * width, .cpus = size.cpus * width};
}

std::string_view get_role_name(Task::Role role) {
  if (role == Task::Role::test) return "test";
  return role == Task::Role::build ? "build" : "fetch";
}

}  // namespace slurm_rt
