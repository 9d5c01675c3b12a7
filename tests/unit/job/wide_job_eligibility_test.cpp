#include "slurm_rt/job/wide_job_eligibility.h"

#include <doctest/doctest.h>

#include "slurm_rt/journal/run_directory.h"

namespace slurm_rt {
namespace {

// Returns whether the cases of `test` on two nodes share one job.
bool is_packed_wide(const ExecutionSpec& test, unsigned nodes_per_job = 0, const ExecutionSpec& build = {}) {
  const Plan plan{.node_types = {{}},
                  .nodes = {{}, {}},
                  .shapes = {{}},
                  .tasks = {{.spec = test, .inputs = {1}}, {.role = Task::Role::build, .spec = build}},
                  .cases = {{.nodes = {0}}, {.nodes = {1}}}};
  const PendingCaseQueue::Queue queue = {{{.nodes = {0}}, {0}}, {{.nodes = {1}}, {1}}};
  JobPacker packer = make_job_packer(plan, {.nodes_per_job = nodes_per_job});
  packer.set_submit_limited();
  return packer.pack_entries({&*queue.begin(), &*queue.rbegin()}, [](NodeId) { return true; }).size() == 1;
}

TEST_CASE("a launcher in a test's commands, environment or build excludes it from wide jobs") {
  CHECK(is_packed_wide({.run = "./nosrun mpirun_log"}));
  CHECK_FALSE(is_packed_wide({.run = "srun hostname"}));
  CHECK_FALSE(is_packed_wide({.after = "mpiexec.hydra ./a"}));
  CHECK_FALSE(is_packed_wide({.env = {{"LAUNCHER", "mpirun"}}}));
  CHECK_FALSE(is_packed_wide({.run = "./a"}, 0, {.run = "echo srun >a"}));
}

TEST_CASE("SLURM_JOB_ID excludes a test from wide jobs unless nodes_per_job is set") {
  CHECK_FALSE(is_packed_wide({.run = "touch $SLURM_JOBID"}));
  CHECK(is_packed_wide({.run = "touch $SLURM_JOB_ID"}, 2));
  CHECK_FALSE(is_packed_wide({.run = "srun hostname"}, 2));
}

TEST_CASE("a script is searched for a launcher if the test executes or stages it, but not if it is an argument") {
  const TemporaryRunDirectory directory(fs::temp_directory_path());
  const std::string script = directory.get_work_directory() / "launch.sh";
  write_file_atomically(script, "srun hostname\n");
  CHECK_FALSE(is_packed_wide({.run = "cd / && bash " + script}));
  CHECK_FALSE(is_packed_wide({.copy = {directory.get_path()}}));
  CHECK_FALSE(is_packed_wide({.link = {script}}));
  CHECK(is_packed_wide({.run = "ls " + script}));
}

}  // namespace
}  // namespace slurm_rt
