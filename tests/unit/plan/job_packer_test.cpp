#include "slurm_rt/plan/job_packer.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <set>

#include "slurm_rt/plan/dry_run.h"

namespace slurm_rt {
namespace {

constexpr TaskId kNarrowOnlyTask = 2;

// Each node has a random choice of three tests, and may be busy.
Plan generate_plan() {
  Plan plan{.node_types = {{}}, .shapes = {{.max_nodes = *rc::gen::element(0U, 3U, 50U)}}, .tasks = {{}, {}, {}}};
  for (NodeId id = 0, count = *rc::gen::inRange(0, 400); id < count; ++id) {
    plan.nodes.push_back({.is_busy = *rc::gen::weightedElement<bool>({{9, false}, {1, true}})});
    for (TaskId task = 0; task <= kNarrowOnlyTask; ++task) {
      if (*rc::gen::weightedElement<bool>({{9, task != kNarrowOnlyTask}, {1, task == kNarrowOnlyTask}}))
        plan.cases.push_back({task, {id}});
    }
  }
  return plan;
}

TEST_CASE("a dry run puts each case in exactly one job, within every limit") {
  CHECK(rc::check([] {
    RunState run;
    run.info.settings.max_jobs = *rc::gen::inRange(1, 40);
    run.apply_event(ClusterPlanned{generate_plan()});
    const Plan& plan = run.clusters[0].plan;
    const unsigned nodes_per_job = *rc::gen::element(0U, 1U, 7U, 1000U);
    simulate_submissions(run, 0, JobPacker(plan, nodes_per_job, [](TaskId task) { return task != kNarrowOnlyTask; }));

    std::multiset<CaseId> packed;
    std::map<unsigned, unsigned> job_counts_by_wave;
    for (const Job& job : run.clusters[0].jobs) {
      RC_ASSERT(++job_counts_by_wave[job.wave] <= run.info.settings.max_jobs);
      RC_ASSERT(job.sequences.size() <= (nodes_per_job > 0 ? nodes_per_job : 128));
      RC_ASSERT(plan.shapes[0].max_nodes == 0 || job.sequences.size() <= plan.shapes[0].max_nodes);
      for (const CaseSequence& sequence : job.sequences) {
        packed.insert(sequence.cases.begin(), sequence.cases.end());
        RC_ASSERT(sequence.cases.size() == job.sequences[0].cases.size());
        for (std::size_t i = 0; i < sequence.cases.size(); ++i) {
          const Case& packed_case = plan.cases[sequence.cases[i]];
          RC_ASSERT(packed_case.nodes == sequence.nodes);
          RC_ASSERT(packed_case.task_id == plan.cases[job.sequences[0].cases[i]].task_id);
          if (!job.is_wide()) continue;
          RC_ASSERT(packed_case.task_id != kNarrowOnlyTask);
          RC_ASSERT(!plan.nodes[sequence.nodes[0]].is_busy);
        }
      }
    }
    RC_ASSERT(packed.size() == plan.cases.size());
    RC_ASSERT(std::set(packed.begin(), packed.end()).size() == packed.size());
  }));
}

TEST_CASE("a task that failed on a whole wide job is retried until it also fails in a narrow job") {
  const Plan plan{.tasks = {{}}};
  JobPacker packer(plan, 0, [](TaskId) { return true; });
  CHECK(packer.mark_wide_job_failure(0));
  packer.record_narrow_job_result(0, false);
  CHECK_FALSE(packer.mark_wide_job_failure(0));
  packer.record_narrow_job_result(0, true);
  packer.record_narrow_job_result(0, false);
  CHECK(packer.mark_wide_job_failure(0));
}

}  // namespace
}  // namespace slurm_rt
