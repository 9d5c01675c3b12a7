#include "run_cluster.h"

#include <unistd.h>

#include <algorithm>

#include "baselines.h"
#include "job_dispatcher.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/users.h"
#include "slurm_rt/diagnosis/drain_requests.h"
#include "slurm_rt/diagnosis/rounds.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/node_control/node_state_manager.h"
#include "slurm_rt/plan/selection.h"

namespace slurm_rt {
namespace {

// One cluster of a run.
struct ClusterRun {
  Run& run;
  std::uint32_t index;
  Controller& controller;
  const ClusterState& state = run.get_cluster(index);
  const RunInfo& info = run.get_info();
};

class JournalChangeLog final : public NodeChangeLog {
 public:
  explicit JournalChangeLog(const ClusterRun& cluster) : cluster_(cluster) {}

  void append_change(NodeChange change) override {
    cluster_.run.emit_event(NodeChanged{cluster_.index, std::move(change)});
  }
  void set_reservation_state(bool may_exist) override {
    cluster_.run.emit_event(ReservationChanged{cluster_.index, may_exist});
  }
  void sync() override { cluster_.run.sync(); }
  [[nodiscard]] const std::vector<NodeChange>& get_changes() const override { return cluster_.state.node_changes; }

 private:
  const ClusterRun& cluster_;
};

// Stops the cluster, which lets `resume` and `cancel` try the failed step again.
void record_failure(const ClusterRun& cluster, const std::string& message) {
  const std::string earlier = cluster.state.stopped ? cluster.state.stopped->reason + "; " : "";
  cluster.run.emit_event(ClusterStopped{cluster.index, earlier + message, true});
}

void try_step(const ClusterRun& cluster, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    record_failure(cluster, error.what());
  }
}

// Ignores reservations, which the dispatcher evaluates. A completing node has most likely just run a job of this run.
Readiness get_readiness(const Node* node, const RunSettings& settings) {
  if (node == nullptr || get_unavailable_reason(*node, true, settings.wake)) return Readiness::never;
  return node->state.base == NodeState::Base::idle ? Readiness::now : Readiness::later;
}

// Runs the planned cases, and then each round that their results call for.
void run_rounds(const ClusterRun& cluster, const NodeList* initial_nodes) {
  const auto& [run, index, controller, state, info] = cluster;
  JobDispatcher(run, index, controller).dispatch_cases(initial_nodes);
  while (!state.stopped) {
    std::optional<NodeList> nodes;
    auto round = plan_next_round(state, compute_cluster_results(state), info.settings, [&](NodeId id) {
      if (run.get_stop_reason()) return Readiness::now;  // the round is only recorded, for `resume`
      if (!nodes) nodes = controller.load_nodes();
      return get_readiness(nodes->find_node(state.plan.nodes[id].name), info.settings);
    });
    if (!round) return;
    round->cluster = index;
    run.emit_event(std::move(*round));
    JobDispatcher(run, index, controller).dispatch_cases(nodes ? &*nodes : nullptr);
  }
}

// Applies --drain, and returns the evaluator for --return. An aborted run drains no node and returns none.
NodeStateManager::ReturnEvaluator apply_results(const ClusterRun& cluster, NodeStateManager& manager,
                                                NodeChangeLog& log) {
  ClusterResults results = compute_cluster_results(cluster.state);
  const bool is_aborted = cluster.run.is_aborted();
  if (is_aborted && !cluster.state.stopped)
    cluster.run.emit_event(ClusterStopped{cluster.index, cluster.run.format_stop_reason()});
  if (cluster.info.settings.drain && !is_aborted) {
    try_step(cluster, [&] {
      manager.drain_nodes(plan_run_drains(cluster.state, results, cluster.info.settings).drains,
                          [&](NodeChange change) { log.append_change(std::move(change)); });
    });
  }
  return [&state = cluster.state, results = std::move(results), is_aborted](const ReturnCandidate& candidate) {
    const auto drain = evaluate_return(state, results, candidate);
    return drain || !is_aborted ? drain : make_restore_request(candidate);
  };
}

std::set<std::string_view> get_nodes_with_open_cases(const ClusterState& state) {
  std::set<std::string_view> names;
  for (CaseId id = 0; id < state.plan.cases.size(); ++id) {
    if (state.cases[id].is_decided) continue;
    for (const NodeId node : state.plan.cases[id].nodes) names.insert(state.plan.nodes[node].name);
  }
  return names;
}

void run_return(const ClusterRun& cluster, NodeStateManager& manager, NodeChangeLog& log) {
  const ReturnBatch& batch = cluster.state.plan.return_batch;
  const auto retest = [&](const std::expected<void, std::string>& preparation) {
    if (!preparation) record_failure(cluster, preparation.error());
    // Even then, the dispatcher must collect the jobs that a crash left.
    const bool has_active_job = std::ranges::any_of(cluster.state.jobs, [](const Job& job) { return !job.end_state; });
    if (preparation || has_active_job) try_step(cluster, [&] { run_rounds(cluster, nullptr); });
    return apply_results(cluster, manager, log);
  };
  const auto open_nodes = get_nodes_with_open_cases(cluster.state);
  std::vector<ReturnCandidate> candidates = batch.candidates;
  std::erase_if(candidates, [&](const ReturnCandidate& candidate) { return !open_nodes.contains(candidate.node); });
  try {
    if (!cluster.run.get_stop_reason() && (!open_nodes.empty() || cluster.state.has_reservation)) {
      manager.run_return_transaction(batch, candidates, get_user_name(geteuid()), log, retest);
    } else {
      // Also if the journal shows no reservation: a controller may execute a request after its timeout.
      manager.finish_return_transaction(batch, log, retest({}));
    }
  } catch (const Error& error) {
    std::string message = error.what();
    if (cluster.state.has_reservation) {
      message += fmt::format("; the reservation {} stays, to keep users out: run 'slurm-rt cancel {}'",
                             batch.reservation, cluster.info.id);
    }
    record_failure(cluster, message);
  }
}

}  // namespace

void run_cluster(Run& run, std::uint32_t cluster_index, Controller& controller, const NodeList* nodes) {
  const ClusterRun cluster{run, cluster_index, controller};
  const RunInfo& info = cluster.info;
  const Plan& plan = cluster.state.plan;
  fs::path audit_path = info.settings.audit_log;
  if (audit_path.empty()) audit_path = AuditLog::get_default_path(!info.mock_file.empty());
  NodeStateManager manager(controller, run.get_clock(),
                           {.file = audit_path, .cluster = plan.cluster, .requester = "run " + info.id});
  JournalChangeLog log(cluster);

  if (!cluster.state.baselines) {
    if (auto baselines = load_baselines(info, plan, run.get_history_lookup()))
      run.emit_event(BaselinesLoaded{cluster_index, std::move(*baselines)});
  }
  if (!plan.return_batch.candidates.empty() && !plan.return_batch.is_managed_by_service) {
    run_return(cluster, manager, log);
    return;
  }
  try_step(cluster, [&] { run_rounds(cluster, nodes); });
  if (info.settings.drain) apply_results(cluster, manager, log);
}

}  // namespace slurm_rt
