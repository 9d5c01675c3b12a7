#include "slurm_rt/report/junit.h"

#include <doctest/doctest.h>

#include "support/run_results_fixture.h"

namespace slurm_rt {
namespace {

struct JunitFixture : RunResultsFixture {
  [[nodiscard]] std::string format_xml() const {
    std::string xml;
    write_junit_report(run, results, [&](std::string_view chunk) { xml += chunk; });
    return xml;
  }
};

TEST_CASE_FIXTURE(JunitFixture, "JUnit escapes markup, and replaces the bytes that XML forbids") {
  add_case("a", {0}, Status::fail, "<b \"&\x01\xff");
  CHECK(format_xml().contains(R"(<failure message="&lt;b &quot;&amp;??" type="fail">&lt;b "&amp;??</failure>)"));
}

TEST_CASE_FIXTURE(JunitFixture, "JUnit reports untested and inconclusive cases as skipped") {
  add_case("a", {0}, Status::untested, "down");
  add_case("a", {1}, Status::pass, "noisy peers").is_inconclusive = true;
  add_case("a", {2}, Status::flaky, "timeout");
  const std::string xml = format_xml();
  CHECK(xml.contains(R"(<testsuites name="slurm-rt" tests="3" failures="0" errors="0" skipped="2")"));
  CHECK(xml.contains(R"(<skipped message="untested: down")"));
  CHECK(xml.contains(R"(<skipped message="suspect: noisy peers")"));
  CHECK(xml.contains(R"(<flakyFailure message="timeout" type="flaky">)"));
}

TEST_CASE_FIXTURE(JunitFixture, "JUnit numbers the repetitions of a case") {
  add_case("a", {0}, Status::pass);
  add_case("a", {0}, Status::pass);
  const std::string xml = format_xml();
  CHECK(xml.contains(R"(classname="alpha.a" name="a @ n1" )"));
  CHECK(xml.contains(R"(classname="alpha.a" name="a @ n1 #2" )"));
}

TEST_CASE_FIXTURE(JunitFixture, "JUnit reports a run with no cases as an error") {
  CHECK(format_xml().contains(R"(<error message="nothing was selected" type="error">)"));
}

}  // namespace
}  // namespace slurm_rt
