#include "slurm_rt/evaluation/case_evaluator.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

// One finished case, with its output in memory. By default it exited with status 0.
struct RecordedCase {
  Criteria criteria;
  CaseRecord record{.is_setup_complete = true};
  std::string out;
  std::string err;

  [[nodiscard]] Attempt evaluate_case() const {
    const auto make_opener = [](std::string_view file) {
      return [file](ByteRange range) -> ByteSource {
        return [rest = file.substr(range.begin, range.end - range.begin)](char* buffer, std::size_t capacity) mutable {
          const std::size_t count = rest.copy(buffer, capacity);
          rest.remove_prefix(count);
          return count;
        };
      };
    };
    CaseRecord full_record = record;
    full_record.out.end = out.size();
    full_record.err.end = err.size();
    const Task task{.spec = {.criteria = criteria}};
    return CaseEvaluator(task).evaluate_case(
        full_record,
        {.open_out = make_opener(out), .open_err = make_opener(err), .time_limit = std::chrono::minutes(2)});
  }

  [[nodiscard]] ErrorCode get_code() const { return evaluate_case().error_code; }
};

RecordedCase make_exited_case(int exit_status) {
  return {.record = {.is_setup_complete = true, .exit_status = exit_status}};
}

RecordedCase make_metric_case(const std::string& out, Metric::Reduce reduce = Metric::Reduce::only) {
  return {.criteria = {.metrics = {{.name = "rate", .pattern = R"(rate (\S+))", .unit = "GB/s", .reduce = reduce}}},
          .out = out};
}

TEST_CASE("a case passes only with one of its allowed exit statuses") {
  RecordedCase recorded = make_exited_case(3);
  CHECK(recorded.get_code() == ErrorCode::bad_exit_status);
  CHECK(recorded.evaluate_case().exit_status == 3);
  recorded.criteria.exit_codes = {3};
  CHECK(recorded.evaluate_case().status == Status::pass);
  recorded.record.exit_status = 0;
  CHECK(recorded.evaluate_case().status == Status::fail);
}

TEST_CASE("exit statuses from 129 to 192 are signals") {
  CHECK(make_exited_case(128).get_code() == ErrorCode::bad_exit_status);
  CHECK(make_exited_case(139).evaluate_case().reason == "killed by signal 11 (exit status 139)");
  CHECK(make_exited_case(192).get_code() == ErrorCode::killed_by_signal);
  CHECK(make_exited_case(193).get_code() == ErrorCode::bad_exit_status);
}

TEST_CASE("a program that cannot start is an error that fails the node if its peers pass") {
  CHECK(make_exited_case(126).get_code() == ErrorCode::program_not_executable);
  const Attempt attempt = make_exited_case(127).evaluate_case();
  CHECK(attempt.error_code == ErrorCode::program_missing);
  CHECK(attempt.status == Status::error);
  CHECK(attempt.fails_if_peers_pass);
}

TEST_CASE("a missing program is recognized from the output of a failed case") {
  RecordedCase recorded = make_exited_case(2);
  recorded.err = "slurmstepd: error: execve(): stream: No such file or directory\ncleaning up\n";
  CHECK(recorded.get_code() == ErrorCode::program_missing);
  recorded.record.exit_status = 0;
  CHECK(recorded.evaluate_case().status == Status::pass);
}

TEST_CASE("srun's loss of the controller is a system error, even after a timeout") {
  RecordedCase recorded = make_exited_case(1);
  recorded.out = "srun: error: Unable to confirm allocation for job 5\n";
  CHECK(recorded.evaluate_case().is_system_error);
  recorded.record.end = CaseRecord::Termination::timed_out;
  CHECK(recorded.get_code() == ErrorCode::srun_controller_unreachable);
}

TEST_CASE("a timeout is a failure after the setup, and an error during it") {
  RecordedCase recorded{.record = {.end = CaseRecord::Termination::timed_out, .is_setup_complete = true}};
  CHECK(recorded.get_code() == ErrorCode::timed_out);
  CHECK_FALSE(recorded.evaluate_case().exit_status.has_value());
  recorded.record.is_setup_complete = false;
  CHECK(recorded.get_code() == ErrorCode::setup_timed_out);
}

TEST_CASE("an incomplete setup never passes, even with exit status 0") {
  CHECK(RecordedCase{.record = {.exit_status = 0}}.get_code() == ErrorCode::setup_failed);
  CHECK(RecordedCase{.record = {.exit_status = kExitNoCaseDirectory}}.get_code() == ErrorCode::case_directory_failed);
}

TEST_CASE("an unkillable process or lost output never passes") {
  RecordedCase recorded;
  recorded.record.end = CaseRecord::Termination::unkillable;
  CHECK(recorded.get_code() == ErrorCode::unkillable_process);
  recorded.record.end = CaseRecord::Termination::output_lost;
  CHECK(recorded.get_code() == ErrorCode::output_lost);
}

TEST_CASE("a failed case reports the last 5 lines of each stream") {
  RecordedCase recorded = make_exited_case(1);
  recorded.out = "1\n2\n3\n4\n5\n6\n";
  recorded.err = "e\n";
  CHECK(recorded.evaluate_case().last_lines == Strings{"2", "3", "4", "5", "6", "e"});
}

TEST_CASE("an expected pattern searches only its configured stream") {
  RecordedCase recorded{.criteria = {.expectations = {{.pattern = "OK"}}}, .err = "OK\n"};
  CHECK(recorded.get_code() == ErrorCode::pattern_missing);
  recorded.criteria.expectations[0].source.stream = OutputSource::Stream::both;
  CHECK(recorded.evaluate_case().status == Status::pass);
}

TEST_CASE("a rejected pattern puts its first line in the reason, but not in the cause") {
  const RecordedCase recorded{.criteria = {.expectations = {{.pattern = "Xid", .min_count = 0, .max_count = 0}}},
                              .out = "ok\nXid 79\nXid 48\n"};
  CHECK(recorded.evaluate_case().reason == "the output matches the rejected 'Xid': Xid 79");
  CHECK(recorded.evaluate_case().cause == "the output matches the rejected 'Xid'");
}

TEST_CASE("a match count outside its range names the violated bound") {
  const auto get_reason = [](std::uint64_t min_count, std::uint64_t max_count) {
    const Expectation expectation{.pattern = "x", .min_count = min_count, .max_count = max_count};
    return RecordedCase{.criteria = {.expectations = {expectation}}, .out = "x x\nx\n"}.evaluate_case().reason;
  };
  CHECK(get_reason(3, 3).empty());
  CHECK(get_reason(4, 4) == "'x' matches 3 times in the output, expected 4");
  CHECK(get_reason(4, 9) == "'x' matches 3 times in the output, expected at least 4");
  CHECK(get_reason(1, 2) == "'x' matches 3 times in the output, expected at most 2");
}

TEST_CASE("a pattern on a file searches the file's range, and fails if the file is unreadable") {
  const OutputSource file{.stream = OutputSource::Stream::file, .file = "log"};
  RecordedCase recorded{.criteria = {.expectations = {{.pattern = "OK", .source = file}}}, .out = "no\nOK\n"};
  recorded.record.files = {ByteRange{3, 6}};
  CHECK(recorded.evaluate_case().status == Status::pass);
  recorded.record.files = {ByteRange{0, 3}};
  CHECK(recorded.get_code() == ErrorCode::pattern_missing);
  recorded.record.files = {std::nullopt};
  CHECK(recorded.get_code() == ErrorCode::output_file_missing);
}

TEST_CASE("each reduction selects its value from a metric's matches") {
  using enum Metric::Reduce;
  for (const auto& [reduce, expected] : {std::pair(min, 1), {max, 9}, {mean, 4}, {sum, 16}, {first, 4}, {last, 2}}) {
    const Attempt attempt = make_metric_case("rate 4\nrate 1\nrate 9\nrate 2\n", reduce).evaluate_case();
    CHECK(attempt.metrics.at(0).value == expected);
  }
}

TEST_CASE("a metric with no single finite value does not pass") {
  CHECK(make_metric_case("nothing\n").get_code() == ErrorCode::metric_missing);
  CHECK(make_metric_case("rate 1\nrate 2\n").get_code() == ErrorCode::metric_ambiguous);
  CHECK(make_metric_case("rate 1\nrate nan\n", Metric::Reduce::first).get_code() == ErrorCode::metric_not_a_number);
}

TEST_CASE("the limits of a metric are inclusive, and a value outside them is still recorded") {
  RecordedCase recorded = make_metric_case("rate 10\n");
  Metric& metric = recorded.criteria.metrics[0];
  metric.min = 10;
  metric.max = 10;
  CHECK(recorded.evaluate_case().status == Status::pass);
  recorded.out = "rate 10.5\n";
  CHECK(recorded.evaluate_case().reason == "rate 10.5 GB/s, above the maximum 10 GB/s");
  recorded.out = "rate 9\n";
  CHECK(recorded.get_code() == ErrorCode::metric_below_min);
  CHECK(recorded.evaluate_case().cause == "rate below the minimum 10 GB/s");
  CHECK(recorded.evaluate_case().metrics.at(0).value == 9);
}

TEST_CASE("a formula is recorded only if its inputs exist and its result is finite") {
  RecordedCase recorded = make_metric_case("rate 4\n");
  recorded.criteria.metrics.push_back({.name = "period", .formula = "1 / rate"});
  CHECK(recorded.evaluate_case().metrics.at(1).value == 0.25);
  recorded.out = "rate 0\n";
  CHECK(recorded.get_code() == ErrorCode::metric_not_finite);
  recorded.out = "";
  CHECK(recorded.get_code() == ErrorCode::metric_missing);
  CHECK(recorded.evaluate_case().metrics.empty());
}

TEST_CASE("a known failure turns a failure into a skip, but not an error") {
  RecordedCase recorded = make_exited_case(1);
  recorded.criteria.known_failure = "bug 12";
  CHECK(recorded.evaluate_case().status == Status::skip);
  CHECK(recorded.evaluate_case().reason == "known failure: bug 12 (exit status 1)");
  recorded.record.exit_status = 127;
  CHECK(recorded.evaluate_case().status == Status::error);
}

TEST_CASE("a health check fails only with exit status 1, and its last line is the reason") {
  RecordedCase recorded{.criteria = {.health_check = true}, .out = "gpu: 7 of 8\n"};
  recorded.record.exit_status = 1;
  CHECK(recorded.evaluate_case().status == Status::fail);
  CHECK(recorded.evaluate_case().reason == "gpu: 7 of 8");
  recorded.record.exit_status = 77;
  CHECK(recorded.evaluate_case().status == Status::skip);
  recorded.record.exit_status = 127;
  CHECK(recorded.evaluate_case().status == Status::untested);
}

}  // namespace
}  // namespace slurm_rt
