#include "slurm_rt/runner/start_run.h"

#include <algorithm>

#include "slurm_rt/job/wide_job_eligibility.h"
#include "slurm_rt/plan/dry_run.h"
#include "slurm_rt/slurm/libslurm_controller.h"
#include "slurm_rt/suite/suite.h"

namespace slurm_rt {

PlanRequest make_plan_request(const RunInfo& info, const Site& site) {
  const RunRequest& request = info.request;
  return {.variants = load_suites(request.suites, site),
          .options = request.options,
          .distribute = request.distribute.empty() ? std::nullopt : std::optional(StateFilter(request.distribute)),
          .repeat_count = request.repeat,
          .sample_size = request.sample,
          .seed = request.seed,
          .wake = info.settings.wake,
          .local = info.local,
          .group_size = request.group,
          .all_pairs = request.all_pairs,
          .returning = request.returning};
}

MultiClusterRunner plan_clusters(PlanRequest request, const RunInfo& info, const Site& site,
                                 const std::vector<ClusterAddress>& excluded_clusters) {
  std::vector<ClusterTarget> targets;
  if (info.local) {
    targets.emplace_back().partitions.emplace_back();
  } else {
    targets = choose_targets(site, info.request.options,
                             [&] { return LibslurmController({}, info.mock_file).load_cluster_names(); });
  }
  std::erase_if(targets,
                [&](const ClusterTarget& target) { return std::ranges::contains(excluded_clusters, target.address); });
  return {std::move(request), std::move(targets), info.mock_file, info.request.any_cluster};
}

RunState start_run(RunConfig config, MultiClusterRunner runner) {
  config.info.cluster_count = runner.get_cluster_count();
  const bool is_dry_run = config.info.dry_run;
  const bool needs_simulation = is_dry_run && config.simulates_submissions;
  const auto on_started = std::move(config.on_started);
  RunState state = start_run(std::move(config), [&](Run& run) {
    runner.add_ready_plans(run);
    if (on_started && !is_dry_run) on_started(run.get_info());
    runner.run_clusters(run);
  });
  for (std::uint32_t index = 0; needs_simulation && index < state.clusters.size(); ++index)
    simulate_submissions(state, index, make_job_packer(state.clusters[index].plan, state.info.settings));
  return state;
}

RunState start_run(RunConfig config, const std::function<void(Run&)>& execute) {
  RunInfo& info = config.info;
  if (info.dry_run) {
    Run run({.info = std::move(info)}, std::nullopt, {});
    execute(run);
    return run.finish();
  }
  const RunDirectory directory = config.directory ? *config.directory : RunDirectory::create(config.parent_directory);
  if (config.is_indexed) {
    for (auto& path : info.request.suites.paths) path = fs::absolute(path);
  }
  info.id = directory.get_id();
  info.directory = directory.get_path();
  Journal journal = Journal::try_open(directory).value();  // no other process locks a new journal
  Run run({}, std::move(journal), std::move(config.observers), std::move(config.history_lookup));
  run.emit_event(RunStarted{std::move(info)});
  if (config.is_indexed) directory.link_into_run_index();
  execute(run);
  return run.finish();
}

}  // namespace slurm_rt
