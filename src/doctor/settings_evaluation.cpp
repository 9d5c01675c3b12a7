#include "slurm_rt/doctor/settings_evaluation.h"

#include <fmt/format.h>

namespace slurm_rt::doctor {

Finding evaluate_failed_ping(const PingResult& ping, const std::string& library_release) {
  // A failure to create a credential has no error code, and appears only in libslurm's log.
  if (ping.error == PingResult::Error::authentication || ping.message.contains("Munge ")) {
    return {Topic::authentication, Level::fail, ping.message,
            "Check that munged runs here, that its key is the controller's, and that the two clocks agree. Unset a "
            "stale SLURM_JWT"};
  }
  const std::string rebuild_advice =
      fmt::format("This slurm-rt is for Slurm {}; build it against the controller's release", library_release);
  if (ping.error == PingResult::Error::version_mismatch)
    return {Topic::controller, Level::fail, ping.message, rebuild_advice};
  if (ping.error == PingResult::Error::no_response) {
    return {Topic::controller, Level::fail, "it accepts the connection, but does not answer: " + ping.message,
            "slurmctld's log has the cause. If sinfo fails too, compare the munge keys and the clocks, or wait for a "
            "stalled controller.\nIf sinfo works: " +
                rebuild_advice};
  }
  return {Topic::controller, Level::fail, ping.message,
          "Check that slurmctld runs, and that SlurmctldHost and SlurmctldPort in slurm.conf point to it"};
}

Finding evaluate_release(const SlurmSettings& settings, const std::string& library_release) {
  const auto get_major_release = [](const std::string& release) { return release.substr(0, release.find('.', 3)); };
  const std::string message = fmt::format("{} runs Slurm {}", settings.cluster, settings.release);
  if (get_major_release(settings.release) == get_major_release(library_release))
    return {Topic::controller, Level::ok, message};
  return {Topic::controller, Level::warn, fmt::format("{}, but this slurm-rt is for {}", message, library_release),
          fmt::format("These releases are still compatible. Build slurm-rt against {} before the next upgrade",
                      get_major_release(settings.release))};
}

Findings evaluate_limits(const SlurmSettings& settings, const AccountLimits& account_limits, std::size_t node_count) {
  Strings limits = settings.enforces_limits ? account_limits.submit_limits : Strings();
  if (settings.has_rate_limit) limits.emplace_back("requests are rate-limited by rl_enable");
  Findings findings;
  if (!limits.empty()) {
    findings.push_back({Topic::submit_limits, Level::note, join(limits, "; "),
                        "A run waits at a limit, and fails no case for it. --nodes-per-job needs fewer jobs"});
  }
  if (node_count > settings.max_job_count / 2) {
    findings.push_back(
        {Topic::submit_limits, Level::warn,
         fmt::format("a job for each of {} uses over half of MaxJobCount={}, which counts ended jobs for {} s",
                     format_count(node_count, "node"), settings.max_job_count, settings.min_job_age_seconds),
         "Other users' jobs could be refused meanwhile. Use --nodes-per-job, or raise MaxJobCount"});
  }
  if (findings.empty()) findings.push_back({Topic::submit_limits, Level::ok, "none that would slow a run"});
  if (settings.get_max_step_node_count() > 0) {
    findings.push_back(
        {Topic::wide_jobs, Level::note,
         fmt::format("at most {} nodes share a job: with more, one failed prolog could get a good node drained",
                     settings.get_max_step_node_count()),
         "For wider jobs, let KillWait and UnkillableStepTimeout add up to 80 s, as their defaults do"});
  }
  if (settings.undrains_on_suspend) {
    findings.push_back({Topic::power_saving, Level::warn,
                        "idle_on_node_suspend lifts the drain of a node that is powered off",
                        "Users can then get a bad node. Set SuspendExcStates=DRAIN, which requires Slurm 23.02"});
  }
  if (!settings.cli_filters.empty()) {
    findings.push_back({Topic::cli_filter, Level::note, settings.cli_filters + " does not run for slurm-rt's jobs",
                        "Give the options that it would add as `access` in the site file"});
  }
  return findings;
}

Finding evaluate_drain_permission(const SlurmSettings& settings, const AccountLimits& account_limits, uid_t user_id) {
  const auto make_permitted = [](const std::string& role) {
    return Finding{Topic::draining, Level::ok, "you may drain and return nodes, as " + role};
  };
  if (user_id == 0) return make_permitted("root");
  if (user_id == settings.slurm_user_id) return make_permitted("SlurmUser");
  if (account_limits.is_administrator) return make_permitted("a Slurm administrator");
  return {Topic::draining, Level::note, "you may test nodes, but not drain or return them",
          "--drain and --return require root, SlurmUser or AdminLevel=Administrator"};
}

}  // namespace slurm_rt::doctor
