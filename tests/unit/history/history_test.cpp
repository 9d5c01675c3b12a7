#include "slurm_rt/history/history.h"

#include <doctest/doctest.h>

#include "support/run_results_fixture.h"

namespace slurm_rt {
namespace {

// An in-memory history.
struct HistoryFixture {
  // Records a run in which n1 measured `rate`.
  void record_rate(const std::string& run_id, double start_seconds, double rate, Status status = Status::pass) {
    RunResultsFixture fixture;
    fixture.run.info.id = run_id;
    fixture.run.info.start_time = from_unix_seconds(start_seconds);
    fixture.add_rate(0, rate, status);
    setup = format_setup_key(fixture.run.info, fixture.run.clusters[0].plan, 0);
    history.record_run(fixture.run, fixture.results);
  }

  [[nodiscard]] std::vector<double> load_rates(double before_seconds, unsigned max_run_count) const {
    const Series series{.cluster = "alpha", .test = "speed", .metric = "rate", .unit = "MB/s"};
    return history.load_node_values(series, setup, from_unix_seconds(before_seconds), max_run_count)["n1"];
  }

  History history{{}, History::Access::write};
  std::string setup;
};

TEST_CASE_FIXTURE(HistoryFixture, "a node's baseline values are its newest passes before the given time") {
  record_rate("a", 1, 10);
  record_rate("b", 2, 20);
  record_rate("c", 3, 30);
  record_rate("d", 4, 40, Status::fail);
  record_rate("e", 5, 50);
  CHECK(load_rates(5, 2) == std::vector<double>{30, 20});
}

TEST_CASE_FIXTURE(HistoryFixture, "recording a run again replaces its values") {
  record_rate("a", 1, 10);
  record_rate("a", 1, 11);
  CHECK(load_rates(9, 9) == std::vector<double>{11});
}

TEST_CASE_FIXTURE(HistoryFixture, "pruning deletes only the runs that started before the given time") {
  record_rate("a", 1, 10);
  record_rate("b", 2, 20);
  CHECK(history.prune_runs(from_unix_seconds(2)) == 1);
  CHECK(load_rates(9, 9) == std::vector<double>{20});
}

TEST_CASE_FIXTURE(HistoryFixture, "a verdict query has one row for each requested node and each run since a time") {
  record_rate("a", 1, 10);
  record_rate("b", 2, 20);
  CHECK(history.query_verdicts({.nodes = {"n1", "n2"}}).rows.size() == 4);
  CHECK(history.query_verdicts({.nodes = {"n1"}, .since = from_unix_seconds(2)}).rows.size() == 1);
  CHECK(history.query_verdicts({}).rows.empty());
}

}  // namespace
}  // namespace slurm_rt
