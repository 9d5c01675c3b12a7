#include "slurm_rt/report/table.h"

#include <doctest/doctest.h>

#include <limits>

namespace slurm_rt {

TEST_CASE("CSV quotes a field that has a comma or a quote") {
  const Table table{.columns = {"a", "b", "c", "d"}, .rows = {{Cell(), "x,y", "6\" disk", "two\nlines"}}};
  CHECK(format_table(table, TableFormat::csv) == "a,b,c,d\n,\"x,y\",\"6\"\" disk\",two lines\n");
}

TEST_CASE("CSV prefixes text that starts like a formula, but not a negative number") {
  const Table table{.columns = {"a", "b", "c", "d"}, .rows = {{"=1+1", " @x", "a;-1", -1.5}}};
  CHECK(format_table(table, TableFormat::csv) == "a,b,c,d\n'=1+1, '@x,a;'-1,-1.5\n");
}

TEST_CASE("a JSON table escapes text, and has null for a missing or infinite value") {
  const Table table{.columns = {"a", "b", "c"}, .rows = {{"x\"\n", Cell(), std::numeric_limits<double>::infinity()}}};
  CHECK(format_table(table, TableFormat::json) ==
        "{\"format\": 1, \"rows\": [\n{\"a\": \"x\\\"\\n\", \"b\": null, \"c\": null}]}\n");
}

TEST_CASE("columns are aligned, with a dash for a missing value and no trailing spaces") {
  const Table table{.columns = {"node", "value"}, .rows = {{"login01", 1.0 / 3}, {"n1", Cell()}}};
  CHECK(format_table(table, TableFormat::columns) == "NODE     VALUE\nlogin01  0.3333333\nn1       -\n");
}

}  // namespace slurm_rt
