#include "slurm_rt/journal/run_directory.h"

#include <doctest/doctest.h>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Two runs, and a later directory that has no journal.
struct RunsFixture {
  TemporaryRunDirectory root{fs::temp_directory_path()};
  fs::path parent = root.get_work_directory();

  RunsFixture() {
    for (const char* id : {"20270101-000000-000aaa", "20270102-000000-000aaa"}) {
      create_directories_or_throw(parent / id);
      write_file_atomically(parent / id / "journal.jsonl", "");
    }
    create_directories_or_throw(parent / "20270103-000000-000aaa");
  }
};

TEST_CASE_FIXTURE(RunsFixture, "an empty name or a directory of runs selects the latest run that has a journal") {
  CHECK(RunDirectory::find_run("", parent).get_id() == "20270102-000000-000aaa");
  CHECK(RunDirectory::find_run(parent, root.get_results_directory()).get_id() == "20270102-000000-000aaa");
}

TEST_CASE_FIXTURE(RunsFixture, "a run is found by its id or its path") {
  CHECK(RunDirectory::find_run("20270101-000000-000aaa", parent).get_id() == "20270101-000000-000aaa");
  CHECK(RunDirectory::find_run(parent / "20270101-000000-000aaa", root.get_path()).get_id() ==
        "20270101-000000-000aaa");
}

TEST_CASE_FIXTURE(RunsFixture, "a directory without a journal is neither found nor listed") {
  CHECK_THROWS_AS(RunDirectory::find_run("20270103-000000-000aaa", parent), UsageError);
  CHECK_THROWS_AS(RunDirectory::find_run("", root.get_results_directory()), UsageError);
  CHECK(RunDirectory::list_runs(parent).size() == 2);
}

TEST_CASE("only a task with files of its own has a stage directory, whose name is sanitized") {
  const Plan plan{.tasks = {{.name = "plain"}, {.role = Task::Role::build, .name = "a-b/../c"}}};
  CHECK(RunDirectory("/run").get_task_directory(2, plan, 0) == "/run/work");
  CHECK(RunDirectory("/run").get_task_directory(2, plan, 1) == "/run/stage/2.1-a-b____c");
}

}  // namespace
}  // namespace slurm_rt
