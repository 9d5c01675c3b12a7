#include "slurm_rt/report/comparison.h"

#include <doctest/doctest.h>

#include "slurm_rt/report/table.h"
#include "support/run_results_fixture.h"

namespace slurm_rt {
namespace {

struct ComparisonFixture {
  // Returns the rows as CSV with no header, for a threshold of 10%.
  [[nodiscard]] std::string format_rows() const {
    const std::string csv =
        format_table(compare_runs({before.run, before.results}, {after.run, after.results}, 0.1), TableFormat::csv);
    return csv.substr(csv.find('\n') + 1);
  }

  RunResultsFixture before;
  RunResultsFixture after;
};

TEST_CASE_FIXTURE(ComparisonFixture, "a comparison lists regressions before other changes") {
  before.add_case("a", {0}, Status::fail);
  before.add_case("b", {0}, Status::pass);
  before.add_case("c", {0}, Status::pass);
  after.add_case("a", {0}, Status::pass);
  after.add_case("b", {0}, Status::fail, "timeout");
  after.add_case("d", {0}, Status::pass);
  CHECK(format_rows() ==
        "worse,test,alpha,b,,n1,pass,fail,,,timeout\n"
        "better,test,alpha,a,,n1,fail,pass,,,\n"
        "gone,test,alpha,c,,n1,pass,absent,,,\n"
        "new,test,alpha,d,,n1,absent,pass,,,\n");
}

TEST_CASE_FIXTURE(ComparisonFixture, "a changed median is one row, and only a node that deviates from it has its own") {
  for (NodeId node = 0; node < 3; ++node) {
    before.add_rate(node, 100);
    after.add_rate(node, node == 2 ? 50 : 200);
  }
  CHECK(format_rows() ==
        "worse,metric,alpha,speed,rate,n3,100,50,MB/s,-50,\n"
        "better,median,alpha,speed,rate,n[1-3],100,200,MB/s,100,\n");
}

}  // namespace
}  // namespace slurm_rt
