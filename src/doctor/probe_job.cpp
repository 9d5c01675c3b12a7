#include "probe_job.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/doctor/probe_steps.h"
#include "slurm_rt/plan/selection.h"
#include "slurm_rt/runner/start_run.h"
#include "slurm_rt/suite/suite.h"

namespace slurm_rt::doctor {
namespace {

Findings evaluate_probe_run(const RunState& run, const std::string& node, const HookInstallation& installation) {
  constexpr std::size_t kMaxOutputBytes = 1 << 20;
  const RunResults results = compute_run_results(run);
  const RunDirectory directory(run.info.directory);
  Findings findings;
  for (const auto& cluster : results.clusters) {
    for (const CaseResult& result : cluster.cases) {
      const Attempt* attempt = result.deciding_attempt;
      if (attempt == nullptr || !attempt->job_index || attempt->is_system_error ||
          (!attempt->exit_status && attempt->seconds == 0)) {
        findings.push_back(evaluate_unstarted_probe(result, node, installation.prologs));
        continue;
      }
      findings.push_back(
          {Topic::run_directory, Level::ok,
           fmt::format("{} ran a job, and wrote to {}", node, directory.get_path().parent_path().string())});
      const std::string output = read_file(
          directory.get_results_directory() / (get_result_file_stem(0, *attempt->job_index) + ".out"), kMaxOutputBytes);
      const Strings output_lines = split(output.substr(std::min<std::size_t>(attempt->out.begin, output.size())), "\n");
      findings.append_range(evaluate_probe_steps(make_probe_steps(installation), output_lines, result, node));
    }
  }
  for (const auto& failure : results.format_failures()) findings.push_back({Topic::job, Level::fail, failure});
  if (findings.empty()) findings.push_back({Topic::job, Level::unknown, "no node is selected"});
  return findings;
}

Findings run_probe_job(const std::string& node, const DoctorRequest& request, const Site& site,
                       const ClusterTarget& target, const HookInstallation& installation) {
  TemporaryRunDirectory directory(request.run_dir.empty() ? site.run_dir : request.run_dir);
  RunInfo info{.mock_file = request.mock_file, .start_time = get_wall_time()};
  info.settings.max_wait = request.max_wait;
  info.settings.deadline = request.max_wait + std::chrono::minutes(3);
  info.settings.max_rounds = 0;
  const std::string suite_file = directory.get_path() / "doctor.toml";
  write_file_atomically(suite_file, format_probe_suite(make_probe_steps(installation)));
  JobOptions options = request.options;
  options.nodelists = {node};  // after a prolog failure, Slurm could otherwise requeue the job on another node
  MultiClusterRunner runner({.variants = load_suites({.paths = {suite_file}}, site), .options = options}, {target},
                            request.mock_file, false);
  const RunState state = start_run({.info = std::move(info), .directory = directory}, std::move(runner));
  for (const auto& cluster : state.clusters) {
    for (const auto& job : cluster.jobs) directory.is_kept |= !job.end_state;
  }
  Findings findings = evaluate_probe_run(state, node, installation);
  if (directory.is_kept) {
    findings.push_back({Topic::job, Level::warn, "it may still be in the queue",
                        "Remove it with: slurm-rt cancel " + quote_shell_word(state.info.directory)});
  }
  return findings;
}

}  // namespace

Findings run_probe_jobs(const DoctorRequest& request, const Site& site, const ClusterTarget& target,
                        const ClusterSnapshot& cluster, const HookInstallation& installation) {
  // A node with a lower rank can start a job sooner.
  const auto get_start_rank = [&](const SelectedNode& node) {
    return std::pair(node.readiness, cluster.nodes[node.id].state.base == NodeState::Base::allocated);
  };
  Findings findings;
  for (const auto& partition : target.partitions) {
    const auto candidates =
        select_nodes(cluster, merge_job_options(partition, {}, request.options), StateFilter("all"), false).nodes;
    if (candidates.empty() || get_interrupt_count() > 0) continue;
    const SelectedNode& best_candidate = *std::ranges::min_element(candidates, {}, get_start_rank);
    if (!best_candidate.unavailable_reason.empty()) {
      findings.push_back({Topic::job, Level::unknown, fmt::format("no node of {} can run it", partition.name)});
      continue;
    }
    const Findings job_findings = run_probe_job(cluster.nodes[best_candidate.id].name, request, site,
                                                {.address = target.address, .partitions = {partition}}, installation);
    findings.append_range(job_findings);
    if (job_findings.front().topic == Topic::launch) break;
  }
  return findings;
}

}  // namespace slurm_rt::doctor
