#include "slurm_rt/model/error_catalog.h"

#include <doctest/doctest.h>

#include <set>

namespace slurm_rt {
namespace {

template <class Definitions>
void check_definitions(const Definitions& definitions) {
  std::set<std::string_view> names;
  for (const auto& definition : definitions) {
    CAPTURE(definition.name);
    CHECK(std::to_underlying(definition.code) == names.size());
    CHECK(names.insert(definition.name).second);
  }
}

TEST_CASE("each code is defined at the index of its number, with a unique name") {
  check_definitions(error_catalog::kErrors);
  check_definitions(error_catalog::kExclusions);
}

TEST_CASE("the numbers that journals store do not change") {
  CHECK(std::to_underlying(ErrorCode::bad_exit_status) == 1);
  CHECK(std::to_underlying(ErrorCode::run_unfinished) == 94);
  CHECK(std::to_underlying(ExclusionCode::drain_test_not_planned) == 14);
}

TEST_CASE("a code number from a later release has no name") {
  CHECK(to_string(static_cast<ErrorCode>(255)).empty());
  CHECK(to_string(static_cast<ExclusionCode>(255)).empty());
}

TEST_CASE("set_error keeps the attribution flags and measurements of an attempt") {
  Attempt attempt = make_attempt(ErrorCode::output_lost);
  attempt.seconds = 2;
  set_error(attempt, ErrorCode::job_out_of_memory);
  CHECK(to_string(attempt.error_code) == "job_out_of_memory");
  CHECK(attempt.is_system_error);
  CHECK(attempt.fails_if_peers_pass);
  CHECK(attempt.seconds == 2);
}

}  // namespace
}  // namespace slurm_rt
