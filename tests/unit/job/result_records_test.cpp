#include "slurm_rt/job/result_records.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>

#include "slurm_rt/evaluation/job_end_classifier.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kRecords =
    "slurm-rt-records 1 n1\nready 0\nend 0 case exited 0 5 10 0\nend 0 file exited 0 1 25 0\n"
    "ready 1\nend 1 case exited 13 1500 30 7\n";

JobEndState make_end_state(SlurmJob::State state, std::vector<Attempt> recorded) {
  return {.case_count = 2,
          .job = SlurmJob{.nodes = "n1", .state = state},
          .script_started = true,
          .recorded_attempts = std::move(recorded)};
}

}  // namespace

TEST_CASE("records give each case its own range of the output") {
  const auto cases = parse_records(kRecords, {1, 0}).cases;
  REQUIRE(cases.size() == 2);
  CHECK(cases[0].files.at(0).value_or(ByteRange{}).begin == 10);
  CHECK(cases[1].out.begin == 25);
  CHECK(cases[1].err.end == 7);
  CHECK(cases[1].exit_status == 13);
  CHECK(parse_records(kClientClaimRecord, {0}).is_claimed_by_client);
}

TEST_CASE("a truncated record file, or one with a NUL byte, only loses results") {
  for (std::size_t size = 0; size < kRecords.size(); ++size) {
    CHECK(parse_records(kRecords.substr(0, size), {1, 0}).cases.size() < 2);
    std::string damaged(kRecords);
    damaged[size] = '\0';  // NFS shows a byte that is not yet written as NUL
    const auto cases = parse_records(damaged, {1, 0}).cases;
    CHECK((cases.size() < 2 || cases[1].exit_status == 13));
  }
}

TEST_CASE("a record file with another format version has not started") {
  CHECK(parse_records("slurm-rt-records 1 n[1-2]\n", {0}).nodes == "n[1-2]");
  CHECK_FALSE(parse_records("slurm-rt-records 2 n1\nend 0 case exited 0 5 0 0\n", {0}).started);
  CHECK_FALSE(parse_records(kClientClaimRecord, {0}).started);
}

TEST_CASE("parsing stops at a wrong case index, an invalid status or a decreasing output size") {
  for (const char* line : {"end 0 case exited 0 5 10 0", "end 1 case exited 256 5 10 0", "end 1 case exited 0 5 9 0",
                           "end 1 file exited 0 5 10 0", "end 1 case killed 0 5 10 0"}) {
    const auto text =
        fmt::format("slurm-rt-records 1\nend 0 case exited 0 5 10 0\n{}\nend 1 case exited 0 5 10 0\n", line);
    CHECK(parse_records(text, {0, 0}).cases.size() == 1);
  }
}

TEST_CASE("a file step that fails has no range, and a case that loses its output needs no file steps") {
  const auto records = parse_records(
      "slurm-rt-records 1\nend 0 case exited 0 -5 0 0\nend 0 file exited 1 1 0 9\nend 1 case lost 0 5 0 9\n", {1, 2});
  REQUIRE(records.cases.size() == 2);
  CHECK(records.cases[0].seconds == 0);
  CHECK_FALSE(records.cases[0].files.at(0));
  CHECK(records.is_aborted());
}

TEST_CASE("an srun record marks the next case as started and gives it no result") {
  const auto records = parse_records("slurm-rt-records 1 n1\nready 0\nsrun 0\n", {0});
  CHECK(records.called_srun);
  CHECK(records.next_case_started);
  CHECK(records.cases.empty());
}

TEST_CASE("in any job end state, a case passes only by its own record, and the run makes progress") {
  CHECK(rc::check([] {
    const auto generate_bool = [] { return *rc::gen::arbitrary<bool>(); };
    JobEndState end_state{.case_count = 3,
                          .was_seen_running = generate_bool(),
                          .script_started = generate_bool(),
                          .next_case_started = generate_bool()};
    if (generate_bool())
      end_state.job = {.state = static_cast<SlurmJob::State>(*rc::gen::inRange(3, 12)),
                       .requeued = generate_bool(),
                       .held = generate_bool()};
    if (generate_bool()) end_state.dead_nodes = {0};
    for (int i = end_state.script_started ? *rc::gen::inRange(0, 4) : 0; i > 0; --i) {
      end_state.recorded_attempts.push_back({generate_bool() ? Status::pass : Status::fail});
    }
    const JobEndResult result = classify_job_end(end_state);
    RC_ASSERT(result.attempts.size() <= end_state.case_count);
    RC_ASSERT(!result.attempts.empty() || result.is_job_lost);
    for (std::size_t i = 0; i < result.attempts.size(); ++i) {
      const bool recorded_pass =
          i < end_state.recorded_attempts.size() && end_state.recorded_attempts[i].status == Status::pass;
      RC_ASSERT(recorded_pass || result.attempts[i].status != Status::pass);
    }
  }));
}

TEST_CASE("a job that ends abnormally after passing records does not pass its last case") {
  using enum SlurmJob::State;
  for (const auto state : {out_of_memory, timeout, node_fail}) {
    const Attempt last = classify_job_end(make_end_state(state, {{Status::pass}, {Status::pass}})).attempts.at(1);
    CHECK(last.status != Status::pass);
    CHECK(last.reason.find(SlurmJob::get_state_name(state)) != std::string::npos);
  }
}

TEST_CASE("a job that starts after its records were claimed gives no attempt") {
  const SlurmJob late_job{.nodes = "n1", .state = SlurmJob::State::failed, .exit_status = kExitRecordsClaimed};
  CHECK(classify_job_end({.case_count = 1, .job = late_job, .is_cancel_requested = true}).attempts.empty());
}

TEST_CASE("a case that preemption killed is untested") {
  const Attempt killed{.status = Status::fail, .exit_status = 143};
  const auto attempts = classify_job_end(make_end_state(SlurmJob::State::preempted, {killed, killed})).attempts;
  CHECK(std::ranges::all_of(attempts, [](const Attempt& attempt) { return attempt.status == Status::untested; }));
}

}  // namespace slurm_rt
