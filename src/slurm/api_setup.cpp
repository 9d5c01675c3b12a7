// Reads the site's Slurm configuration and this user's limits.

#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#include <span>

#include "api.h"
#include "reply.h"

namespace slurm_rt::api {
namespace {

// Uses the default partition if `partition_names` is empty.
Strings load_partition_qos_names(const Strings& partition_names) {
  const auto reply = load_reply("list the partitions", slurm_free_partition_info_msg,
                                [](auto** out) { return slurm_load_partitions(0, out, SHOW_ALL); });
  Strings names;
  for (const auto& partition : std::span(reply->partition_array, reply->record_count)) {
    if (partition_names.empty() ? (partition.flags & PART_FLAG_DEFAULT) != 0
                                : contains(partition_names, copy_string(partition.name)))
      names.push_back(copy_string(partition.qos_char));
  }
  return names;
}

void add_limit(Strings& limits, std::string_view name, std::uint32_t value, const std::string& scope) {
  const std::string limit = fmt::format("{}={} in {}", name, value, scope);
  if (value < NO_VAL && !contains(limits, limit)) limits.push_back(limit);
}

}  // namespace

LibslurmPaths get_libslurm_paths() {
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "slurm_ping"), &library);
  return {.library = fs::path(copy_string(library.dli_fname)).lexically_normal(),
          .slurm_conf = copy_string(getenv("SLURM_CONF"))};  // slurm_init sets the variable
}

PingResult ping_controller() {
  using PingError = PingResult::Error;
  const int result = slurm_ping(0);
  const int code = get_error_code(result);
  if (result == 0) return {};
  PingError error = PingError::unreachable;
  if (code == SLURM_PROTOCOL_AUTHENTICATION_ERROR || code == ESLURM_AUTH_CRED_INVALID)
    error = PingError::authentication;
  if (code == SLURM_PROTOCOL_VERSION_ERROR) error = PingError::version_mismatch;
  for (const int no_response_code : {SLURMCTLD_COMMUNICATIONS_SEND_ERROR, SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR,
                                     SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT, SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT}) {
    if (code == no_response_code) error = PingError::no_response;
  }
  return {.error = error, .message = slurm_strerror(code)};
}

SlurmSettings load_settings() {
  constexpr unsigned kEnforceLimits = 1U << 1;  // ACCOUNTING_ENFORCE_LIMITS, which no public header has
  load_cluster_name();
  const slurm_conf_t& conf = load_controller_config();
  const Strings parameters = split(to_lower(copy_string(conf.slurmctld_params)), ",");
  SlurmSettings settings{
      .cluster = copy_string(conf.cluster_name),
      .release = copy_string(conf.version),
      .auth_type = copy_string(conf.authtype),
      .slurm_user_id = conf.slurm_user_id,
      .has_slurmdbd = copy_string(conf.accounting_storage_type).ends_with("slurmdbd"),
      .enforces_limits = (conf.accounting_storage_enforce & kEnforceLimits) != 0,
      .max_job_count = conf.max_job_cnt,
      .min_job_age_seconds = conf.min_job_age,
      .has_rate_limit = contains(parameters, "rl_enable"),
      .cli_filters = copy_string(conf.cli_filter_plugins),
      .health_program = copy_string(conf.health_check_program),
      .health_interval_seconds = conf.health_check_interval,
      .checks_idle_nodes = (conf.health_check_node_state & HEALTH_CHECK_NODE_IDLE) != 0,
      .unkillable_step_seconds = std::max<unsigned>(conf.kill_wait, 5) + conf.unkillable_timeout,
      .undrains_on_suspend =
          contains(parameters, "idle_on_node_suspend") &&
          !contains(split(to_lower(copy_string(release::get_suspend_excluded_states(conf))), ","), "drain"),
  };
  const auto add_scripts = [](Strings& paths, std::span<char* const> scripts) {
    for (const char* script : scripts) {
      if (script != nullptr) paths.emplace_back(script);
    }
  };
  add_scripts(settings.prologs, SLURM_GET_SCRIPTS(conf, prolog));
  add_scripts(settings.epilogs, SLURM_GET_SCRIPTS(conf, epilog));
  add_scripts(settings.controller_scripts, SLURM_GET_SCRIPTS(conf, prolog_slurmctld));
  add_scripts(settings.controller_scripts, SLURM_GET_SCRIPTS(conf, epilog_slurmctld));
  return settings;
}

AccountLimits load_account_limits(const JobOptions& options) {
  const passwd* const user_entry = getpwuid(getuid());
  if (user_entry == nullptr) throw SystemError("the user with id {} has no name", getuid());
  std::string user = user_entry->pw_name;
  assoc_mgr_info_request_msg_t request{};
  request.flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_USERS | ASSOC_MGR_INFO_FLAG_QOS;
  const std::unique_ptr<std::remove_pointer_t<decltype(request.user_list)>, decltype(&slurm_list_destroy)> users(
      slurm_list_create(nullptr), slurm_list_destroy);
  request.user_list = users.get();
  slurm_list_append(request.user_list, user.data());
  const auto reply = load_reply("read your associations", slurm_free_assoc_mgr_info_msg,
                                [&](auto** out) { return slurm_load_assoc_mgr_info(&request, out); });

  AccountLimits limits;
  std::string account = to_lower(options.get_text("account"));
  for (const auto* record : get_list_items<slurmdb_user_rec_t>(reply->user_list)) {
    limits.is_administrator = record->admin_level >= SLURMDB_ADMIN_SUPER_USER;
    if (account.empty()) account = copy_string(record->default_acct);
  }
  std::uint32_t default_qos = 0;
  for (const auto* association : get_list_items<slurmdb_assoc_rec_t>(reply->assoc_list)) {
    if (copy_string(association->acct) != account) continue;
    add_limit(limits.submit_limits, "GrpSubmitJobs", association->grp_submit_jobs, "account " + account);
    if (association->user == nullptr) continue;  // the account's own MaxSubmitJobs is only a default for its users
    add_limit(limits.submit_limits, "MaxSubmitJobs", association->max_submit_jobs, "account " + account);
    if (association->def_qos_id < NO_VAL) default_qos = association->def_qos_id;
  }
  Strings names = load_partition_qos_names(split(options.get_text("partition"), ","));
  if (options.has_option("qos") || default_qos == 0)
    names.push_back(options.has_option("qos") ? to_lower(options.get_text("qos")) : "normal");
  for (const auto* qos : get_list_items<slurmdb_qos_rec_t>(reply->qos_list)) {
    if (!contains(names, copy_string(qos->name)) && (options.has_option("qos") || qos->id != default_qos)) continue;
    const std::string scope = "QOS " + copy_string(qos->name);
    add_limit(limits.submit_limits, "MaxSubmitJobsPerUser", qos->max_submit_jobs_pu, scope);
    add_limit(limits.submit_limits, "MaxSubmitJobsPerAccount", qos->max_submit_jobs_pa, scope);
    add_limit(limits.submit_limits, "GrpSubmitJobs", qos->grp_submit_jobs, scope);
  }
  return limits;
}

}  // namespace slurm_rt::api
