// The requests that plan or start a run. Each is an ordinary run that changes no node.

#include <algorithm>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/diagnosis/drain_requests.h"
#include "slurm_rt/diagnosis/outlier_detector.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/runner/start_run.h"
#include "slurm_rt/slurm/libslurm_controller.h"
#include "slurm_rt/suite/suite.h"
#include "worker.h"

namespace slurm_rt::service {
namespace {

// The retries that a sweep needs to confirm a failure.
constexpr unsigned kSweepRetryCount = 1;

class HeartbeatObserver : public RunObserver {
 public:
  void on_event(const Event& /*event*/, const RunState& /*state*/) override {}
  void on_tick() override {
    if (SteadyClock::now() < next_heartbeat_time_) return;
    next_heartbeat_time_ = SteadyClock::now() + std::chrono::seconds(10);
    send_heartbeat();
  }

 private:
  SteadyTime next_heartbeat_time_;
};

// Returns the first error that is not a node's fault.
std::optional<std::string> find_run_error(const RunState& run, const RunResults& results) {
  // The failure's hint is omitted: `cancel` and `resume` apply only to a manual run.
  if (!results.failures.empty()) return results.failures[0].message;
  const auto& cases = results.clusters.at(0).cases;
  const Plan& plan = run.clusters[0].plan;
  for (CaseId id = 0; id < cases.size(); ++id) {
    const Task& task = plan.get_case_task(id);
    const bool is_unplaced =
        cases[id].status == Status::untested && plan.cases[id].nodes.empty() && task.role == Task::Role::test;
    if (cases[id].status == Status::error || is_unplaced || cases[id].error_code == ErrorCode::job_refused)
      return fmt::format("{}: {}", task.get_label(), cases[id].reason);
  }
  return std::nullopt;
}

NodeTestResult::Kind get_result_kind(const NodeResult& result) {
  switch (result.verdict) {
    case Verdict::pass:
      return NodeTestResult::Kind::passed;
    case Verdict::fail:
      return NodeTestResult::Kind::failed;
    case Verdict::suspect:
      return NodeTestResult::Kind::suspect;
    case Verdict::not_selected:
      return result.exclusion_code == ExclusionCode::state_mismatch ? NodeTestResult::Kind::busy
                                                                    : NodeTestResult::Kind::exempt;
    default:
      return NodeTestResult::Kind::untested;
  }
}

// Returns a result for each of `nodes`. A node that is in `drains` never counts as passed.
WorkerResponse make_run_response(const RunState& run, const RunResults& results, const Strings& nodes,
                                 const std::vector<NodeDrainRequest>& drains) {
  WorkerResponse response{.run_directory = run.info.directory, .error = find_run_error(run, results)};
  // A run that was interrupted, or could not write its own files, is no evidence about any node.
  response.is_finished = run.ended && !run.ended->interrupted && run.ended->failure.empty() && !run.clusters[0].stopped;
  if (!response.is_finished) return response;
  std::map<std::string_view, const DrainReason*> drain_reasons;
  for (const auto& [node, request] : drains) drain_reasons[node] = &request.reason;
  const Plan& plan = run.clusters[0].plan;
  std::set<NodeId> compared_ids;
  std::map<NodeId, std::size_t> required_peer_counts;
  for (CaseId id = 0; id < plan.cases.size(); ++id) {
    const NodeIds& group = plan.cases[id].nodes;
    if (results.clusters[0].cases[id].peer_comparison_skipped) {
      for (const NodeId node : group) {
        std::size_t& count = required_peer_counts.try_emplace(node, SIZE_MAX).first->second;
        count = std::min(count, kMinPeerCount * group.size());
      }
    } else if (has_peer_metric(plan.get_case_task(id))) {
      compared_ids.insert_range(group);
    }
  }
  for (const NodeId id : plan.find_node_ids(nodes)) {
    const NodeResult& node_result = results.clusters[0].nodes[id];
    NodeTestResult result{.node = plan.nodes[id].name,
                          .kind = get_result_kind(node_result),
                          .message = sanitize_text(node_result.reason, 300),
                          .is_compared = compared_ids.contains(id),
                          .required_peer_count = required_peer_counts[id]};
    if (const auto entry = drain_reasons.find(result.node); entry != drain_reasons.end()) {
      if (result.kind == NodeTestResult::Kind::passed) result.kind = NodeTestResult::Kind::untested;
      if (result.kind == NodeTestResult::Kind::failed) {
        result.failed_test = entry->second->owner.name;
        result.message = sanitize_text(entry->second->message, 400);
      }
    }
    response.node_results.push_back(std::move(result));
  }
  return response;
}

}  // namespace

RunInfo WorkerRequestHandler::make_run_info(const Strings& suite_paths, const std::string& state_filter) const {
  RunInfo info{.mock_file = request_.mock_file, .start_time = get_wall_time()};
  info.settings.retries = kSweepRetryCount;
  info.settings.nodes_per_job = 1;  // so that a user's job on one node delays no other node's tests
  info.settings.max_wait = settings_.max_wait;
  RunRequest& run_request = info.request;
  run_request.site_file = request_.site_file;
  run_request.suites.paths = suite_paths;
  run_request.distribute = state_filter;
  run_request.options.set_option("nice", "10000");
  run_request.options.merge_from(settings_.options);
  run_request.options.set_option("job-name", kJobName);
  run_request.options.set_option("nodelist", compress_hosts(request_.nodes));
  return info;
}

RunState WorkerRequestHandler::execute_run(RunInfo info) const {
  require_trusted_suites(info.request.suites.paths);
  auto targets = choose_targets(site_, settings_.options,
                                [&] { return LibslurmController({}, info.mock_file).load_cluster_names(); });
  std::erase_if(targets, [&](const ClusterTarget& target) { return target.address != request_.address; });
  if (targets.empty()) throw SystemError("slurmdbd no longer lists the cluster {}", request_.address.name);
  PlanRequest plan_request = make_plan_request(info, site_);
  plan_request.service_return_batch = request_.return_batch;
  MultiClusterRunner runner(std::move(plan_request), std::move(targets), info.mock_file, false);
  if (!info.dry_run) prune_runs(settings_);
  HeartbeatObserver heartbeat_observer;
  RunState state = start_run({.info = std::move(info),
                              .parent_directory = settings_.run_dir,
                              .simulates_submissions = false,
                              .observers = {&heartbeat_observer},
                              .history_lookup = storage_.history_lookup},
                             std::move(runner));
  if (!state.info.dry_run) storage_.save_run(state);
  return state;
}

WorkerResponse WorkerRequestHandler::query_batch_size() const {
  RunInfo info = make_run_info(settings_.suites.at(request_.suite_group_index).paths, "avail");
  info.dry_run = true;
  const RunState run = execute_run(std::move(info));
  const Plan& plan = run.clusters.at(0).plan;
  WorkerResponse response{.min_batch_size = 1, .is_finished = true};
  for (const Task& task : plan.tasks) {
    if (task.role != Task::Role::test) continue;
    const std::size_t group_size = plan.shapes[task.shape_index].geometry.nodes;
    // Fault isolation in a group takes good partners from a second group.
    std::size_t group_count = group_size > 1 ? 2 : 1;
    if (has_peer_metric(task)) group_count = kRequestedPeerCount;
    response.min_batch_size = std::max(response.min_batch_size, group_size * group_count);
  }
  return response;
}

WorkerResponse WorkerRequestHandler::run_sweep() const {
  const RunState run = execute_run(make_run_info(settings_.suites.at(request_.suite_group_index).paths, "idle"));
  const RunResults results = compute_run_results(run);
  std::vector<NodeDrainRequest> drains;
  for (const auto& failure : find_confirmed_failures(run.clusters.at(0), results.clusters.at(0), kSweepRetryCount))
    drains.push_back(failure.drain);
  return make_run_response(run, results, request_.nodes, drains);
}

WorkerResponse WorkerRequestHandler::plan_return() const {
  RunInfo info = make_run_info(settings_.get_suite_paths(), "idle");
  info.dry_run = true;
  info.request.returning = true;
  const RunState run = execute_run(std::move(info));
  const Plan& plan = run.clusters.at(0).plan;
  WorkerResponse response{.is_finished = true};
  std::map<std::string_view, NodeTestResult::Kind> kinds;
  for (const auto& node : plan.return_batch.nodes) kinds[node] = NodeTestResult::Kind::partner;
  for (const auto& candidate : plan.return_batch.candidates) kinds[candidate.node] = NodeTestResult::Kind::ready;
  for (const NodeId id : plan.find_node_ids(request_.nodes)) {
    const PlanNode& node = plan.nodes[id];
    response.node_results.push_back(
        {.node = node.name, .kind = kinds[node.name], .message = sanitize_text(node.exclusion_reason, 300)});
  }
  return response;
}

WorkerResponse WorkerRequestHandler::run_retest() const {
  RunInfo info = make_run_info(settings_.get_suite_paths(), "all");
  info.settings.retries = 0;  // a single failure keeps a node drained
  info.request.repeat = settings_.resume_after;
  info.request.options.set_option("reservation", request_.return_batch.reservation);
  const RunState run = execute_run(std::move(info));
  const RunResults results = compute_run_results(run);
  std::vector<NodeDrainRequest> drains;
  for (const ReturnCandidate& candidate : request_.return_batch.candidates) {
    if (auto drain = evaluate_return(run.clusters.at(0), results.clusters.at(0), candidate))
      drains.push_back(std::move(*drain));
  }
  return make_run_response(run, results, request_.nodes, drains);
}

}  // namespace slurm_rt::service
