#include "slurm_rt/health/run_checks.h"

#include <doctest/doctest.h>

#include "fixture_tree.h"

namespace slurm_rt::health {
namespace {

class CallbackCheck final : public CheckType {
 public:
  explicit CallbackCheck(void (*callback)(CheckExecution&)) : callback_(callback) {}
  void run(CheckExecution& execution) const override { callback_(execution); }

 private:
  void (*callback_)(CheckExecution&);
};

Check make_callback_check(void (*callback)(CheckExecution&)) {
  return {.name = "x", .type = std::make_unique<CallbackCheck>(callback), .timeout = std::chrono::minutes(1)};
}

CheckRunSettings make_run_settings() {
  return {.deadline = SteadyClock::now() + std::chrono::minutes(1)};
}

TEST_CASE("run_checks passes the saved state to the worker and returns the whole result") {
  const Check check = make_callback_check([](CheckExecution& execution) {
    execution.report_failure("after {}", execution.saved_state);
    execution.saved_state = "second";
    execution.is_partial = true;
  });
  CheckRunSettings settings = make_run_settings();
  settings.saved_states["x"] = "first";
  const CheckResult result = run_checks({&check, &check}, {}, settings).at(1);
  CHECK(result.status == CheckStatus::fail);
  CHECK(result.message == "after first");
  CHECK(result.saved_state == "second");
  CHECK(result.is_partial);
}

TEST_CASE("a check that ends its worker is unknown, and the next check still runs") {
  const Check exiting = make_callback_check([](CheckExecution&) { _exit(1); });
  const Check passing = make_callback_check([](CheckExecution&) {});
  const auto results = run_checks({&exiting, &passing}, {}, make_run_settings());
  CHECK(results.at(0).status == CheckStatus::unknown);
  CHECK(results.at(0).message == "the check crashed or was killed");
  CHECK(results.at(1).status == CheckStatus::pass);
}

TEST_CASE("the failure of a warn_only check is a warning") {
  Check check = make_callback_check([](CheckExecution& execution) { execution.report_failure("bad"); });
  check.warn_only = true;
  CHECK(run_checks({&check}, {}, make_run_settings()).at(0).status == CheckStatus::warn);
}

TEST_CASE("a check that is not started by the deadline is unknown") {
  const Check check = make_callback_check([](CheckExecution&) {});
  const CheckResult result = run_checks({&check}, {}, {.deadline = SteadyClock::now()}).at(0);
  CHECK(result.status == CheckStatus::unknown);
  CHECK(result.message == "not run: the budget was spent");
}

TEST_CASE("the context passes on only the well-formed variables of slurmd") {
  const Environment environment = {{"SLURMD_NODENAME", "n1"},
                                   {"SLURM_JOB_ID", "7"},
                                   {"SLURM_JOB_USER", "a b"},
                                   {"SLURM_JOB_GPUS", "0,2"},
                                   {"EDITOR", "vi"}};
  const CheckContext context = make_check_context(environment, HookPhase::prolog, "");
  CHECK(context.environment.at("SLURM_JOB_ID") == "7");
  CHECK_FALSE(context.environment.contains("SLURM_JOB_USER"));
  CHECK_FALSE(context.environment.contains("EDITOR"));
  CHECK(context.job_gpus == std::vector<unsigned>{0, 2});
  CHECK_FALSE(make_check_context(environment, HookPhase::periodic, "").job_gpus.has_value());
}

}  // namespace
}  // namespace slurm_rt::health
