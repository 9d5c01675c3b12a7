#include "slurm_rt/doctor/doctor.h"

#include <unistd.h>

#include <array>

#include "probe_job.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/doctor/settings_evaluation.h"
#include "slurm_rt/plan/names.h"
#include "slurm_rt/plan/selection.h"
#include "slurm_rt/slurm/libslurm_controller.h"
#include "slurm_rt/slurm/version.h"

namespace slurm_rt::doctor {
namespace {

// Returns false after an interrupt, or if `step` throws an Error, which is reported as a failure of `topic`.
bool try_step(Topic topic, const std::string& advice, const FindingCallback& on_finding,
              const std::function<void()>& step) {
  if (get_interrupt_count() > 0) return false;
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (get_interrupt_count() == 0) on_finding({topic, Level::fail, error.what(), advice});
    return false;
  }
}

// Checks one cluster. Each step depends on the earlier ones, so the sequence ends at the first that fails.
class ClusterChecker {
 public:
  ClusterChecker(const DoctorRequest& request, const Site& site, const ClusterTarget& target,
                 const FindingCallback& on_finding)
      : request_(request), site_(site), target_(target), controller_(target.address, request.mock_file) {
    settings_.cluster = target.address.name;
    on_finding_ = [this, on_finding](Finding finding) {
      finding.cluster = settings_.cluster;
      on_finding(finding);
    };
    controller_.set_timeout(std::chrono::seconds(20));
  }

  void run_checks() {
    if (!check_controller()) return;
    check_slurmdbd();
    if (!try_step(Topic::nodes, "", on_finding_, [&] { check_nodes(); })) return;
    const AccountLimits account_limits = load_account_limits();
    report_findings(evaluate_limits(settings_, account_limits, available_node_count_));
    on_finding_(evaluate_drain_permission(settings_, account_limits, getuid()));
    const HookInstallation installation = inspect_hook_installation(settings_);
    report_findings(installation.findings);
    if (!request_.dry_run && available_node_count_ > 0)
      try_step(Topic::run_directory, "", on_finding_,
               [&] { report_findings(run_probe_jobs(request_, site_, target_, cluster_, installation)); });
  }

 private:
  void report_findings(const Findings& findings) const {
    for (const auto& finding : findings) on_finding_(finding);
  }

  bool check_controller() {
    const bool is_mock = !request_.mock_file.empty();
    const bool has_files =
        try_step(Topic::slurm_conf, is_mock ? "" : "Use the same SLURM_CONF as for sinfo", on_finding_, [&] {
          const LibslurmPaths files =
              LibslurmController({"", target_.address.slurm_conf}, request_.mock_file).get_libslurm_paths();
          on_finding_({Topic::library, Level::ok,
                       fmt::format("built for Slurm {}; uses {}", get_slurm_release(), files.library)});
          on_finding_({Topic::slurm_conf, Level::ok, is_mock ? "the mock's " + request_.mock_file : files.slurm_conf});
        });
    PingResult ping;
    if (!has_files || !try_step(Topic::controller, "", on_finding_, [&] { ping = controller_.ping(); })) return false;
    try {
      settings_ = controller_.load_settings();  // a backup controller may answer
    } catch (const SystemError& error) {
      if (ping.error == PingResult::Error::none) ping.message = error.what();
      on_finding_(evaluate_failed_ping(ping, get_slurm_release()));
      return false;
    }
    on_finding_(evaluate_release(settings_, get_slurm_release()));
    on_finding_(
        {Topic::authentication, Level::ok, "the controller accepts your credential, by " + settings_.auth_type});
    return true;
  }

  void check_slurmdbd() {
    if (!settings_.has_slurmdbd) {
      on_finding_({Topic::slurmdbd, Level::note, "there is none, so -M finds no other cluster",
                   "A site partition can name another cluster's slurm_conf"});
      return;
    }
    try {
      on_finding_({Topic::slurmdbd, Level::ok, "its clusters are " + join(controller_.load_cluster_names(), ", ")});
    } catch (const SystemError& error) {
      on_finding_(
          {Topic::slurmdbd, Level::warn, error.what(), "-M needs it. Check slurmdbd, and AccountingStorageHost"});
    }
  }

  void check_nodes() {
    cluster_ = controller_.load_snapshot();
    validate_target(target_, request_.options, {&cluster_});
    NodeSelection selection;
    for (const auto& partition : target_.partitions)
      merge_selection(selection, select_nodes(cluster_, merge_job_options(partition, {}, request_.options),
                                              StateFilter("all"), false));
    for (const auto& node : selection.nodes) available_node_count_ += node.unavailable_reason.empty() ? 1 : 0;
    on_finding_({Topic::nodes, available_node_count_ > 0 ? Level::ok : Level::fail,
                 fmt::format("{} of {} selected can run a job", available_node_count_, selection.nodes.size()),
                 available_node_count_ > 0 ? "" : "slurm-rt nodes --state all --explain shows the reasons"});
  }

  AccountLimits load_account_limits() {
    AccountLimits account_limits;
    if (!settings_.has_slurmdbd && !settings_.enforces_limits) return account_limits;
    try {
      for (const auto& partition : target_.partitions) {
        const AccountLimits partition_limits =
            controller_.load_account_limits(merge_job_options(partition, {}, request_.options));
        account_limits.is_administrator = partition_limits.is_administrator;
        for (const auto& limit : partition_limits.submit_limits) {
          if (!contains(account_limits.submit_limits, limit)) account_limits.submit_limits.push_back(limit);
        }
      }
    } catch (const SystemError& error) {  // as under PrivateData, for a user who has no accounting record
      account_limits.submit_limits.emplace_back(error.what());
    }
    return account_limits;
  }

  const DoctorRequest& request_;
  const Site& site_;
  const ClusterTarget& target_;
  LibslurmController controller_;
  FindingCallback on_finding_;
  SlurmSettings settings_;
  ClusterSnapshot cluster_;
  std::size_t available_node_count_ = 0;
};

}  // namespace

void check_site(const DoctorRequest& request, const FindingCallback& on_finding) {
  Site site;
  const bool has_site = try_step(Topic::site_file, "", on_finding, [&] {
    const fs::path file = find_site_file(request.site_file);
    site = load_site(file);
    on_finding(
        {Topic::site_file, Level::ok, file.empty() ? "none, so tests go to the default partition" : file.string()});
  });
  if (!has_site) return;
  std::vector<ClusterTarget> targets;
  try_step(Topic::slurmdbd, "Name the clusters with -M, or run without it", on_finding, [&] {
    targets = choose_targets(site, request.options,
                             [&] { return LibslurmController({}, request.mock_file).load_cluster_names(); });
  });
  for (const auto& target : targets) ClusterChecker(request, site, target, on_finding).run_checks();
}

std::string_view to_string(Topic topic) {
  constexpr std::array kNames = {"site file",  "library",  "slurm.conf",    "controller", "authentication",
                                 "slurmdbd",   "nodes",    "submit limits", "wide jobs",  "power saving",
                                 "cli_filter", "draining", "hook",          "job",        "launch",
                                 "run folder", "srun",     "hook on a node"};
  static_assert(kNames.size() == std::to_underlying(Topic::hook_on_node) + 1);
  return kNames.at(std::to_underlying(topic));
}

std::string_view to_string(Level level) {
  constexpr std::array kNames = {"ok", "note", "warn", "unknown", "fail"};
  return kNames.at(std::to_underlying(level));
}

}  // namespace slurm_rt::doctor
