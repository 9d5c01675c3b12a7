#include "slurm_rt/model/run_state.h"

#include <fmt/format.h>

namespace slurm_rt {
namespace {

void record_outcomes(ClusterState& cluster, Outcomes& outcomes) {
  for (auto& outcome : outcomes) {
    CaseState& state = cluster.cases.at(outcome.case_id);
    state.attempts.push_back(std::move(outcome.attempt));
    state.is_decided = outcome.is_final;
  }
}

struct EventApplier {
  RunState& run;

  void operator()(RunStarted& event) { run.info = std::move(event.info); }
  void operator()(ClusterPlanned& event) {
    std::vector<CaseState> cases(event.plan.cases.size());
    run.clusters.push_back({.plan = std::move(event.plan), .cases = std::move(cases)});
    record_outcomes(run.clusters.back(), event.decided_outcomes);
  }
  void operator()(ClusterFailed& event) { run.unreachable_clusters.push_back(std::move(event)); }
  void operator()(JobPrepared& event) { run.clusters.at(event.cluster).jobs.push_back(std::move(event.job)); }
  void operator()(JobAccepted& event) { run.clusters.at(event.cluster).jobs.at(event.job).slurm_id = event.slurm_id; }
  void operator()(JobFinalized& event) {
    ClusterState& cluster = run.clusters.at(event.cluster);
    cluster.jobs.at(event.job).end_state = std::move(event.end_state);
    record_outcomes(cluster, event.outcomes);
  }
  void operator()(CasesDecided& event) { record_outcomes(run.clusters.at(event.cluster), event.outcomes); }
  void operator()(ClusterStopped& event) { run.clusters.at(event.cluster).stopped = event; }
  void operator()(BaselinesLoaded& event) { run.clusters.at(event.cluster).baselines = std::move(event.baselines); }
  void operator()(RoundAdded& event) {
    ClusterState& cluster = run.clusters.at(event.cluster);
    for (auto& added_case : event.cases) cluster.plan.cases.push_back(std::move(added_case));
    cluster.cases.resize(cluster.plan.cases.size());
    for (const CaseId id : event.reopened_cases) cluster.cases.at(id).is_decided = false;
  }
  void operator()(ReservationChanged& event) { run.clusters.at(event.cluster).has_reservation = event.exists; }
  void operator()(NodeChanged& event) {
    run.clusters.at(event.cluster).node_changes.push_back(std::move(event.change));
  }
  void operator()(RunResumed& /*event*/) {
    run.ended.reset();
    for (auto& cluster : run.clusters) cluster.stopped.reset();
  }
  void operator()(RunEnded& event) { run.ended = std::move(event); }
};

}  // namespace

std::string get_result_file_stem(std::uint32_t cluster, std::uint32_t job, std::uint32_t sequence) {
  return sequence == 0 ? fmt::format("{}.{}", cluster, job) : fmt::format("{}.{}-{}", cluster, job, sequence);
}

NodeIds Job::get_nodes() const {
  NodeIds nodes;
  for (const auto& sequence : sequences) nodes.insert(nodes.end(), sequence.nodes.begin(), sequence.nodes.end());
  return nodes;
}

const NodeIds& ClusterState::get_case_nodes(CaseId id) const {
  const auto& attempts = cases.at(id).attempts;
  const NodeIds& pinned_nodes = plan.cases[id].nodes;
  return pinned_nodes.empty() && !attempts.empty() ? attempts.front().nodes : pinned_nodes;
}

void RunState::apply_event(Event event) {
  std::visit(EventApplier{*this}, event);
}

}  // namespace slurm_rt
