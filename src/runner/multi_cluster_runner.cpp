#include "slurm_rt/runner/multi_cluster_runner.h"

#include <future>

#include "local_cluster.h"
#include "run_cluster.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/job/job_builder.h"
#include "slurm_rt/plan/return_plan.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

template <class Future>
bool is_ready(const Future& future, Duration timeout = 0ms) {
  return future.wait_for(timeout) == std::future_status::ready;
}

void run_concurrently(Run& run, std::size_t count, const std::function<void(std::uint32_t)>& function) {
  std::vector<std::future<void>> futures;
  for (std::uint32_t i = 0; i < count; ++i) futures.push_back(std::async(std::launch::async, function, i));
  for (auto& future : futures) {
    while (!is_ready(future, 100ms)) run.poll_cancel_and_notify();
    future.get();
  }
}

std::string to_string(const ClusterAddress& address) {
  if (!address.name.empty()) return address.name;
  return address.slurm_conf.empty() ? "the local cluster" : address.slurm_conf;
}

ClusterPlanned make_cluster_plan(const PlanRequest& request, const ClusterTarget& target,
                                 const ClusterSnapshot& snapshot,
                                 const std::vector<const ClusterSnapshot*>& all_snapshots) {
  if (request.returning) return plan_return(request, target, snapshot, all_snapshots);
  ClusterPlanned planned = plan_cluster(request, target, snapshot, all_snapshots);
  planned.plan.return_batch = request.service_return_batch;
  planned.plan.return_batch.is_managed_by_service = !request.service_return_batch.nodes.empty();
  return planned;
}

std::uint32_t add_cluster_plan(Run& run, ClusterPlanned planned) {
  if (!planned.plan.return_batch.nodes.empty() && !planned.plan.return_batch.is_managed_by_service)
    assign_reservation(planned.plan, std::string(kReturnReservationPrefix) + run.get_info().id);
  return run.add_cluster(std::move(planned));
}

void report_other_returns(Run& run, const ClusterSnapshot& snapshot) {
  for (const auto& reservation : snapshot.reservations) {
    if (!reservation.name.starts_with(kReturnReservationPrefix)) continue;
    run.publish_notice(
        fmt::format("{} is reserved by the --return of another run; if that was killed, run 'slurm-rt cancel {}'",
                    reservation.nodes, reservation.name.substr(kReturnReservationPrefix.size())));
  }
}

}  // namespace

struct MultiClusterRunner::Cluster {
  ClusterTarget target;
  LibslurmController controller;
  std::shared_future<ClusterSnapshot> snapshot;
  std::optional<ClusterPlanned> planned;
  bool was_planned_early = false;  // by the constructor
  std::uint32_t index = 0;         // into RunState::clusters

  // Returns null until the snapshot has arrived, and if the cluster is unreachable. Throws UsageError if the cluster
  // does not exist.
  [[nodiscard]] const ClusterSnapshot* find_snapshot() const {
    try {
      return is_ready(snapshot) ? &snapshot.get() : nullptr;
    } catch (const SystemError&) {
      return nullptr;
    }
  }
};

MultiClusterRunner::MultiClusterRunner(PlanRequest request, std::vector<ClusterTarget> targets,
                                       const std::string& mock_file, bool any_cluster)
    : request_(std::move(request)) {
  for (auto& target : targets) {
    LibslurmController controller(target.address, mock_file);
    Cluster& cluster = *clusters_.emplace_back(new Cluster{std::move(target), std::move(controller)});
    cluster.snapshot = std::async(std::launch::async, [&cluster, local = request_.local] {
      return local ? make_local_snapshot() : cluster.controller.load_snapshot();
    });
  }
  wait_for_snapshots(any_cluster ? std::nullopt : std::optional(Duration(1s)));
  try {
    plan_responding_clusters();
  } catch (const UsageError&) {
    wait_for_snapshots(std::nullopt);  // the unknown name may exist on a slower cluster
    plan_responding_clusters();
  }
  if (any_cluster) keep_earliest_cluster();
}

MultiClusterRunner::MultiClusterRunner(MultiClusterRunner&&) noexcept = default;
MultiClusterRunner::~MultiClusterRunner() = default;

void MultiClusterRunner::wait_for_snapshots(std::optional<Duration> timeout_after_first) {
  std::optional<SteadyTime> deadline;
  while (!deadline || SteadyClock::now() < *deadline) {
    const auto pending =
        std::ranges::find_if(clusters_, [](const auto& cluster) { return !is_ready(cluster->snapshot); });
    const bool has_response =
        std::ranges::any_of(clusters_, [](const auto& cluster) { return cluster->find_snapshot() != nullptr; });
    if (pending == clusters_.end()) {
      if (!has_response) clusters_.at(0)->snapshot.get();  // rethrows the error
      return;
    }
    if (has_response && timeout_after_first && !deadline) deadline = SteadyClock::now() + *timeout_after_first;
    is_ready((*pending)->snapshot, 20ms);
  }
}

void MultiClusterRunner::plan_responding_clusters() {
  // Merges the targets of one cluster: the local cluster may also be listed by its name.
  std::vector<const ClusterSnapshot*> snapshots;
  std::vector<Cluster*> responding;
  std::erase_if(clusters_, [&](const auto& cluster) {
    const ClusterSnapshot* snapshot = cluster->find_snapshot();
    for (Cluster* other : responding) {
      if (snapshot == nullptr || other->find_snapshot()->name != snapshot->name ||
          other->target.address.slurm_conf != snapshot->address.slurm_conf)
        continue;
      for (auto& partition : cluster->target.partitions) other->target.partitions.push_back(std::move(partition));
      return true;
    }
    if (snapshot != nullptr) responding.push_back(cluster.get());
    return false;
  });
  for (const Cluster* cluster : responding) snapshots.push_back(cluster->find_snapshot());
  for (Cluster* cluster : responding)
    cluster->planned = make_cluster_plan(request_, cluster->target, *cluster->find_snapshot(), snapshots);
}

// Like sbatch, compares the estimated start time of the first job on each cluster.
void MultiClusterRunner::keep_earliest_cluster() {
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  std::unique_ptr<Cluster> earliest;
  std::int64_t earliest_start = 0;
  for (auto& cluster : clusters_) {
    if (!cluster->planned) continue;
    const auto& [plan, decided_outcomes] = *cluster->planned;
    std::vector<bool> is_open(plan.cases.size(), true);
    for (const auto& outcome : decided_outcomes) is_open[outcome.case_id] = false;
    CaseId id = 0;
    while (id < is_open.size() && (!is_open[id] || plan.get_case_task(id).spec.local)) ++id;
    std::int64_t start = kNever;
    try {
      if (id < is_open.size())
        start = cluster->controller.estimate_start_time(
            {.options = make_sequence_options(plan, {plan.cases[id].nodes, {id}}),
             .script = "#!/bin/sh\n",
             .work_dir = "/"});
    } catch (const SystemError&) {
      start = kNever;  // this cluster is selected only if no other can start the job
    }
    if (!earliest || start < earliest_start - 1) {  // a tie within 1 s goes to the first listed
      earliest = std::move(cluster);
      earliest_start = start;
    }
  }
  clusters_.clear();
  clusters_.push_back(std::move(earliest));
}

void MultiClusterRunner::plan_and_run_cluster(Run& run, Cluster& cluster) {
  try {
    const ClusterSnapshot& snapshot = cluster.snapshot.get();
    if (!cluster.planned) {
      std::vector<const ClusterSnapshot*> snapshots;
      for (const auto& other : clusters_) {
        if (other->was_planned_early || other.get() == &cluster) snapshots.push_back(other->find_snapshot());
      }
      cluster.index = add_cluster_plan(run, make_cluster_plan(request_, cluster.target, snapshot, snapshots));
    }
    report_other_returns(run, snapshot);
    if (!run.get_info().dry_run) run_cluster(run, cluster.index, cluster.controller, &snapshot);
  } catch (const Error& error) {
    run.emit_event(ClusterFailed{to_string(cluster.target.address), error.what()});
  }
}

std::size_t MultiClusterRunner::get_cluster_count() const {
  return clusters_.size();
}

void MultiClusterRunner::add_ready_plans(Run& run) {
  for (auto& cluster : clusters_) {
    cluster->was_planned_early = cluster->planned.has_value();
    if (cluster->planned) cluster->index = add_cluster_plan(run, std::move(*cluster->planned));
  }
}

void MultiClusterRunner::run_clusters(Run& run) {
  run_concurrently(run, clusters_.size(), [&](std::uint32_t i) { plan_and_run_cluster(run, *clusters_[i]); });
}

void resume_clusters(Run& run) {
  run_concurrently(run, run.get_cluster_count(), [&](std::uint32_t index) {
    LibslurmController controller(run.get_cluster(index).plan.address, run.get_info().mock_file);
    run_cluster(run, index, controller, nullptr);
  });
}

}  // namespace slurm_rt
