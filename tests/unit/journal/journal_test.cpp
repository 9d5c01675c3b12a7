#include "slurm_rt/journal/journal.h"

#include <doctest/doctest.h>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kStartLine = R"({"event":"run_started","format":1,"info":{"id":"r"}})";
// One node, one case and one job.
constexpr std::string_view kPlanLines =
    R"({"event":"cluster_planned","plan":{"cases":[{}],"kinds":[{}],"nodes":[{}],"shapes":[{}],"tasks":[{}]}})"
    "\n"
    R"({"event":"job_offered","job":{"lanes":[{"cases":[0]}]}})";

struct JournalFixture {
  TemporaryRunDirectory directory{fs::temp_directory_path()};

  void write_text(std::string_view text) const { write_file_atomically(directory.get_journal_path(), text); }
  [[nodiscard]] std::string read_text() const { return read_file(directory.get_journal_path(), 1 << 20); }

  // Returns the error for `line` as the fourth line, without its location; empty if the line is valid.
  [[nodiscard]] std::string get_line_error(std::string_view line) const {
    write_text(fmt::format("{}\n{}\n{}\n", kStartLine, kPlanLines, line));
    try {
      read_journal(directory);
    } catch (const UsageError& error) {
      return replace_all(error.what(), directory.get_journal_path().string() + ":4: ", "");
    }
    return "";
  }
};

TEST_CASE_FIXTURE(JournalFixture, "a journal line has sorted keys and omits default values") {
  auto journal = Journal::try_open(directory);
  journal->append(JobAccepted{.job = 2, .slurm_id = 77});
  journal->append(RunEnded{.time = from_unix_seconds(12), .interrupted = true, .failure = "a\"b\n\xff"});
  CHECK(read_text() ==
        "{\"event\":\"job_accepted\",\"job\":2,\"slurm_id\":77}\n"
        "{\"event\":\"run_ended\",\"failure\":\"a\\\"b\\n\uFFFD\",\"interrupted\":true,\"time\":12.0}\n");
}

TEST_CASE_FIXTURE(JournalFixture, "appended events are read back with equal values") {
  const ExecutionSpec spec{.env = {{"A", "1"}},
                           .run = "echo µ\t\\",
                           .time_limit = Duration(1500),
                           .criteria = {.exit_codes = {}, .metrics = {{.name = "m", .min = -0.1, .max = 1e300}}}};
  const JobShape shape{.options = {.values = {{"exclusive", ""}, {"nodes", "2"}}}, .candidates = {0}};
  auto journal = Journal::try_open(directory);
  journal->append(RunStarted{{.id = "r", .start_time = from_unix_seconds(1799406000.123456)}});
  journal->append(ClusterPlanned{
      .plan = {
          .node_types = {{}}, .nodes = {{.name = "n1"}}, .shapes = {shape}, .tasks = {{.spec = spec}}, .cases = {{}}}});
  journal->append(
      CasesDecided{.outcomes = {{.attempt = {.status = Status::pass, .exit_status = 0}, .is_final = false}}});

  const RunState run = read_journal(directory);
  CHECK(to_unix_seconds(run.info.start_time) == 1799406000.123456);
  const ClusterState& cluster = run.clusters.at(0);
  CHECK(cluster.plan.tasks.at(0).spec == spec);
  CHECK(cluster.plan.shapes.at(0) == shape);
  CHECK(cluster.cases.at(0).attempts.at(0).status == Status::pass);
  CHECK(cluster.cases.at(0).attempts.at(0).exit_status == 0);
  CHECK_FALSE(cluster.cases.at(0).is_decided);
}

TEST_CASE_FIXTURE(JournalFixture, "a last line without a newline is ignored by a reader and removed by a writer") {
  write_text(fmt::format("{}\n{{\"event\":\"run_en", kStartLine));
  CHECK_FALSE(read_journal(directory).ended);
  CHECK(Journal::try_open(directory));
  CHECK(read_text() == fmt::format("{}\n", kStartLine));
}

TEST_CASE_FIXTURE(JournalFixture, "a journal cannot be opened while another writer holds its lock") {
  auto journal = Journal::try_open(directory);
  CHECK(is_run_locked(directory));
  CHECK_FALSE(Journal::try_open(directory));
  journal.reset();
  CHECK_FALSE(is_run_locked(directory));
}

TEST_CASE_FIXTURE(JournalFixture, "an unknown key is ignored, and an unknown event or format is rejected") {
  CHECK(get_line_error(R"({"event":"job_accepted","new_key":[1]})").empty());
  CHECK(get_line_error(R"({"event":"reboot"})").starts_with("unknown event 'reboot'"));
  CHECK(get_line_error(R"({"event":"run_started","format":2})").starts_with("it has format 2"));
}

TEST_CASE_FIXTURE(JournalFixture, "an index that is out of range is reported with its event, field and count") {
  CHECK(get_line_error(R"({"event":"job_offered","job":{"lanes":[{"cases":[7]}]}})") ==
        "the journal is damaged: event job_offered: lanes.cases index 7 is out of range (count 1)");
  CHECK(get_line_error(R"({"event":"job_accepted","job":1})").contains("job index 1 "));
  CHECK(get_line_error(R"({"event":"job_settled","job":1})").contains("job index 1 "));
  CHECK(get_line_error(R"({"event":"cases_decided","outcomes":[{"attempt":{"job":0,"lane":1}}]})")
            .contains("attempt.lane index 1 "));
  CHECK(get_line_error(R"({"event":"cases_decided","outcomes":[{"attempt":{"status":7}}]})")
            .contains("attempt.status index 7 "));
}

TEST_CASE_FIXTURE(JournalFixture, "every event of a cluster is rejected if the cluster does not exist") {
  for (const char* event : {"job_offered", "job_accepted", "job_settled", "cases_decided", "cluster_stopped",
                            "baselines_fixed", "round_added", "reservation_changed", "node_changed"}) {
    CHECK(get_line_error(fmt::format(R"({{"event":"{}","cluster":1}})", event)) ==
          fmt::format("the journal is damaged: event {}: cluster index 1 is out of range (count 1)", event));
  }
}

TEST_CASE_FIXTURE(JournalFixture, "an added round can reopen its own cases, but they cannot depend on each other") {
  CHECK(get_line_error(R"({"event":"round_added","cases":[{"needs":[0]}],"reopened":[1]})").empty());
  CHECK(get_line_error(R"({"event":"round_added","cases":[{}],"reopened":[2]})").contains("reopened index 2 "));
  CHECK(get_line_error(R"({"event":"round_added","cases":[{},{"needs":[1]}]})").contains("cases.needs index 1 "));
}

TEST_CASE_FIXTURE(JournalFixture, "a time, duration or percentage that is out of range is reported with its value") {
  CHECK(get_line_error(R"({"event":"run_ended","time":-5})").contains("time is -5,"));
  CHECK(get_line_error(R"({"event":"run_started","info":{"settings":{"max_wait":-1}}})").contains("max_wait is -1 ms"));
  CHECK(get_line_error(R"({"event":"run_started","info":{"settings":{"max_drain":{"amount":101,"percent":true}}}})")
            .contains("max_drain is 101,"));
}

}  // namespace
}  // namespace slurm_rt
