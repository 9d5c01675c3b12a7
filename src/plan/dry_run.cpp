#include "slurm_rt/plan/dry_run.h"

#include <algorithm>

namespace slurm_rt {
namespace {

// Assigns each job to the first wave in which its nodes are free, its dependencies have run, and no job limit is
// reached. Waves count from 1.
class WaveScheduler {
 public:
  WaveScheduler(const Plan& plan, unsigned max_jobs)
      : plan_(plan), max_jobs_(max_jobs), last_wave_by_node_(plan.nodes.size()), wave_by_case_(plan.cases.size()) {}

  unsigned assign_wave(const Job& job) {
    const JobShape& shape = plan_.get_case_shape(job.sequences[0].cases[0]);
    WaveJobCounts& partition_load = partition_loads_[shape.site_partition];
    unsigned wave = std::max(run_load_.first_open_wave, partition_load.first_open_wave);
    for (const CaseSequence& sequence : job.sequences) {
      for (const NodeId id : sequence.nodes) wave = std::max(wave, last_wave_by_node_[id] + 1);
      for (const CaseId id : sequence.cases) {
        for (const CaseId dependency : plan_.cases[id].dependencies)
          wave = std::max(wave, wave_by_case_[dependency] + 1);
      }
    }
    while (run_load_.is_full(wave, max_jobs_) || partition_load.is_full(wave, shape.max_jobs)) ++wave;
    run_load_.add_job(wave, max_jobs_);
    partition_load.add_job(wave, shape.max_jobs);
    for (const CaseSequence& sequence : job.sequences) {
      for (const NodeId id : sequence.nodes) last_wave_by_node_[id] = wave;
      for (const CaseId id : sequence.cases) wave_by_case_[id] = wave;
    }
    return wave;
  }

 private:
  // The jobs that count against one limit. A `max_jobs` of 0 means no limit.
  struct WaveJobCounts {
    std::vector<unsigned> job_counts;  // by wave
    unsigned first_open_wave = 1;

    [[nodiscard]] bool is_full(unsigned wave, unsigned max_jobs) const {
      return max_jobs > 0 && wave < job_counts.size() && job_counts[wave] >= max_jobs;
    }
    void add_job(unsigned wave, unsigned max_jobs) {
      if (wave >= job_counts.size()) job_counts.resize(wave + 1);
      ++job_counts[wave];
      while (is_full(first_open_wave, max_jobs)) ++first_open_wave;
    }
  };

  const Plan& plan_;
  unsigned max_jobs_;
  std::vector<unsigned> last_wave_by_node_;
  std::vector<unsigned> wave_by_case_;
  WaveJobCounts run_load_;
  std::map<std::string, WaveJobCounts> partition_loads_;
};

void apply_dependency_failures(RunState& run, std::uint32_t cluster_index, PendingCaseQueue& pending_cases) {
  while (true) {
    const Outcomes failures = pending_cases.take_dependency_failures();
    if (failures.empty()) return;
    run.apply_event(CasesDecided{.cluster = cluster_index, .outcomes = failures});
    for (const Outcome& outcome : failures) pending_cases.update_case(outcome.case_id);
  }
}

}  // namespace

void simulate_submissions(RunState& run, std::uint32_t cluster_index, JobPacker packer) {
  ClusterState& state = run.clusters.at(cluster_index);
  std::vector<bool> is_dependency(state.cases.size());
  for (const Case& planned_case : state.plan.cases) {
    for (const CaseId id : planned_case.dependencies) is_dependency[id] = true;
  }
  PendingCaseQueue pending_cases(state);
  // The queue admits a case only after its dependencies pass, so those are marked as passed until the simulation ends.
  CaseIds simulated_passes;
  const auto simulate_passes = [&](const CaseSequence& sequence) {
    for (const CaseId id : sequence.cases) {
      if (!is_dependency[id]) continue;
      state.cases[id] = {.attempts = {{.status = Status::pass}}, .is_decided = true};
      simulated_passes.push_back(id);
      pending_cases.update_case(id);
    }
  };
  WaveScheduler scheduler(state.plan, run.info.settings.max_jobs);
  while (true) {
    apply_dependency_failures(run, cluster_index, pending_cases);
    if (pending_cases.get_queue().empty()) break;
    JobPacker::Batch entries;
    for (const auto& entry : pending_cases.get_queue()) entries.push_back(&entry);
    const std::size_t first_new_job = state.jobs.size();
    for (const auto& batch : packer.pack_entries(entries, [&](NodeId id) { return !state.plan.nodes[id].is_busy; })) {
      Job job;
      for (const JobPacker::Entry entry : batch) job.sequences.push_back(pending_cases.take_sequence(entry->first));
      job.time_limit_minutes = compute_job_minutes(state.plan, job.sequences[0].cases);
      job.wave = scheduler.assign_wave(job);
      run.apply_event(JobPrepared{.cluster = cluster_index, .job = std::move(job)});
    }
    for (std::size_t job_index = first_new_job; job_index < state.jobs.size(); ++job_index) {
      for (const CaseSequence& sequence : state.jobs[job_index].sequences) simulate_passes(sequence);
    }
  }
  for (const CaseId id : simulated_passes) state.cases[id] = {};
}

}  // namespace slurm_rt
