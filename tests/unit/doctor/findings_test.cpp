#include <doctest/doctest.h>
#include <fmt/format.h>

#include "slurm_rt/doctor/probe_steps.h"
#include "slurm_rt/doctor/settings_evaluation.h"

namespace slurm_rt::doctor {
namespace {

// Returns "topic: level" for each finding.
std::string summarize_findings(const Findings& findings) {
  Strings summaries;
  for (const auto& finding : findings)
    summaries.push_back(fmt::format("{}: {}", to_string(finding.topic), to_string(finding.level)));
  return join(summaries, ", ");
}

TEST_CASE("only a different major release of Slurm is a warning") {
  CHECK(evaluate_release({.release = "24.05.1"}, "24.05.8").level == Level::ok);
  CHECK(evaluate_release({.release = "24.11.1"}, "24.05.1").level == Level::warn);
}

TEST_CASE("a failed ping is an authentication failure only if a credential failed") {
  CHECK(evaluate_failed_ping({.error = PingResult::Error::authentication}, "").topic == Topic::authentication);
  CHECK(evaluate_failed_ping({.message = "Munge encode failed"}, "").topic == Topic::authentication);
  CHECK(evaluate_failed_ping({.error = PingResult::Error::unreachable}, "").topic == Topic::controller);
}

TEST_CASE("more nodes than half of MaxJobCount is a warning") {
  const SlurmSettings settings{.max_job_count = 100, .unkillable_step_seconds = 90};
  CHECK(summarize_findings(evaluate_limits(settings, {}, 50)) == "submit limits: ok");
  CHECK(summarize_findings(evaluate_limits(settings, {}, 51)) == "submit limits: warn");
}

TEST_CASE("an account's submit limits are reported only if Slurm enforces them") {
  SlurmSettings settings{.max_job_count = 100, .unkillable_step_seconds = 90};
  const AccountLimits limits{.submit_limits = {"MaxSubmitJobs=20"}};
  CHECK(summarize_findings(evaluate_limits(settings, limits, 1)) == "submit limits: ok");
  settings.enforces_limits = true;
  CHECK(summarize_findings(evaluate_limits(settings, limits, 1)) == "submit limits: note");
}

TEST_CASE("only root, SlurmUser and Slurm administrators may drain") {
  const SlurmSettings settings{.slurm_user_id = 990};
  CHECK(evaluate_drain_permission(settings, {}, 0).level == Level::ok);
  CHECK(evaluate_drain_permission(settings, {}, 990).level == Level::ok);
  CHECK(evaluate_drain_permission(settings, {.is_administrator = true}, 1000).level == Level::ok);
  CHECK(evaluate_drain_permission(settings, {}, 1000).level == Level::note);
}

TEST_CASE("a hook that never runs on an idle node is a warning") {
  SlurmSettings settings{
      .prologs = {"/missing/slurm-rt-hook"}, .health_interval_seconds = 300, .checks_idle_nodes = true};
  CHECK(summarize_findings(inspect_hook_installation(settings).findings) == "hook: warn");
  settings.health_program = "/missing/slurm-rt-hook";
  CHECK(summarize_findings(inspect_hook_installation(settings).findings) == "hook: ok");
  settings.checks_idle_nodes = false;
  CHECK(summarize_findings(inspect_hook_installation(settings).findings) == "hook: warn");
}

TEST_CASE("the error code of an unstarted probe job selects the topic") {
  const auto summarize_error = [](Status status, ErrorCode code) {
    return summarize_findings({evaluate_unstarted_probe({.status = status, .error_code = code}, "n1", {})});
  };
  CHECK(summarize_error(Status::fail, ErrorCode::launch_failed) == "launch: fail");
  CHECK(summarize_error(Status::untested, ErrorCode::job_cancelled) == "launch: unknown");
  CHECK(summarize_error(Status::untested, ErrorCode::run_directory_not_visible) == "run folder: fail");
  CHECK(summarize_error(Status::untested, ErrorCode::job_refused) == "job: fail");
}

TEST_CASE("exit status 3 is a warning from the hook, and a failure from srun") {
  const auto steps = make_probe_steps({.commands = {"slurm-rt-hook"}});
  CHECK(summarize_findings(evaluate_probe_steps(steps, {"3 error", "3 report_only"}, {.status = Status::pass}, "n1")) ==
        "srun: fail, hook on a node: warn");
}

TEST_CASE("the step during which the probe job failed is a failure, and later steps are unknown") {
  const auto steps = make_probe_steps({.commands = {"/a/slurm-rt-hook", "/b/slurm-rt-hook"}});
  CHECK(summarize_findings(evaluate_probe_steps(steps, {"0"}, {.status = Status::fail}, "n1")) ==
        "srun: ok, hook on a node: fail, hook on a node: unknown");
}

}  // namespace
}  // namespace slurm_rt::doctor
