// Converters for check_ps_*.
#include <algorithm>

#include "conversion.h"

namespace slurm_rt::health::nhc {
namespace {

void set_process_filter(CheckDraft& draft, const Options& options, const std::string& match) {
  if (options.has_option('f')) {
    set_match(draft, "command_line", match);
  } else {
    // A `program` glob also matches the base name. In NHC only a glob that starts with '*' matches in any directory.
    set_match(draft, "program", match, /*as_regex=*/!NhcMatchPattern(match).body.starts_with('*'));
  }
  set_match(draft, "user", options.get_value('u'));
}

// Of NHC's `actions`, only "die", which is the default, drains the node.
void read_actions(NhcCallConversion& call, const Strings& actions) {
  call.warn_only = !actions.empty() && !std::ranges::contains(actions, "die");
  if (std::ranges::contains(actions, "kill")) call.omissions.emplace_back("the action 'kill'");
}

void convert_service(NhcCallConversion& call) {
  const Options options = call.parse_options("0E:SVcd:e:fkm:rsu:v", "ESceksr");
  const std::string service = join(options.operands, " ");
  if (service.empty()) throw UsageError("the service name is missing");
  CheckDraft& draft = call.add_check("process", service);
  const std::string daemon = options.has_option('d') ? options.get_value('d') : service;
  set_process_filter(draft, options, options.has_option('m') ? options.get_value('m') : "*" + daemon);
  if (options.has_option('s') || options.has_option('k') || options.has_option('E'))
    draft.add_setting("max_count", std::int64_t{0});
}

void convert_daemon(NhcCallConversion& call) {
  const std::string command =
      call.require_argument(0) + (call.get_argument(2).empty() ? "" : " " + call.get_argument(2));
  CheckDraft& draft = call.add_check("process", call.require_argument(0));
  set_match(draft, "command_line", "*" + command + "*");
  set_match(draft, "user", call.get_argument(1));
  if (call.function == "ps_blacklist") draft.add_setting("max_count", std::int64_t{0});
}

// Accepts "90", "90s", "5m" or "5m30s".
std::string convert_cpu_time(std::string text) {
  text = to_lower(text);
  std::erase(text, 's');
  const auto minutes_end = text.find('m');
  const std::string seconds_text = text.substr(minutes_end + 1);
  const std::int64_t seconds = seconds_text.empty() ? 0 : parse_unsigned(seconds_text);
  if (minutes_end != std::string::npos)
    return fmt::format("{}m{}s", parse_unsigned(text.substr(0, minutes_end)), seconds);
  return seconds == 0 ? "0" : fmt::format("{}s", seconds);
}

void convert_usage(NhcCallConversion& call) {
  const Options options = call.parse_options("0Kfalskr:u:m:e:", "Kkre");
  if (options.operands.empty()) throw UsageError("the limit is missing");
  const std::string& limit = options.operands[0];
  CheckDraft& draft = call.add_check("process", options.get_value('m'));
  set_process_filter(draft, options, options.get_value('m'));
  if (call.function == "ps_cpu")
    draft.add_setting("cpu_below", convert_size_or_percent(limit.ends_with('%') ? limit : limit + "%"));
  if (call.function == "ps_mem") draft.add_setting("virtual_size_below", convert_size(limit));
  if (call.function == "ps_physmem") draft.add_setting("rss_below", convert_size_or_percent(limit));
  if (call.function == "ps_time") draft.add_setting("cpu_time_below", convert_cpu_time(limit));
}

void convert_load(NhcCallConversion& call) {
  CheckDraft& draft = call.add_check("load");
  std::size_t index = 0;
  for (const char* key : {"load1_below", "load5_below", "load15_below"})
    set_if_present(draft, key, call.get_argument(index++));
}

void convert_kswapd(NhcCallConversion& call) {
  CheckDraft& draft = call.add_check("process");
  draft.add_setting("program", "kswapd*");
  draft.add_setting("max_cpu_time", convert_cpu_time(call.require_argument(0)));
  call.omissions.push_back("the ratio of " + call.require_argument(1) + " between NUMA nodes");
  read_actions(call, {call.arguments.begin() + 2, call.arguments.end()});
}

void convert_stray_processes(NhcCallConversion& call) {
  const Options options = call.parse_options("c:u:n:p:");
  if (options.has_option('p')) call.omissions.emplace_back("the process ids of -p");
  CheckDraft& draft = call.add_check("stray_processes");
  if (call.function == "ps_userproc_lineage") draft.add_setting("even_with_job", true);
  if (const auto max_system_uid = call.get_variable("MAX_SYS_UID", ""); !max_system_uid.empty())
    draft.add_setting("min_uid", std::min<std::int64_t>(parse_unsigned(max_system_uid), INT32_MAX) + 1);
  const Strings users = split(fmt::format("{} {} {}", join(options.get_values('u'), " "),
                                          join(options.get_values('n'), " "), call.get_variable("NHC_AUTH_USERS", "")),
                              " ,");
  if (!users.empty()) draft.add_setting("allow_users", users);
  if (options.has_option('c')) draft.add_setting("allow_programs", split(join(options.get_values('c'), " "), " "));
  read_actions(call, options.operands);
}

}  // namespace

Converters get_process_converters() {
  return {{"ps_service", convert_service},
          {"ps_daemon", convert_daemon},
          {"ps_blacklist", convert_daemon},
          {"ps_cpu", convert_usage},
          {"ps_mem", convert_usage},
          {"ps_physmem", convert_usage},
          {"ps_time", convert_usage},
          {"ps_loadavg", convert_load},
          {"ps_kswapd", convert_kswapd},
          {"ps_unauth_users", convert_stray_processes},
          {"ps_userproc_lineage", convert_stray_processes}};
}

}  // namespace slurm_rt::health::nhc
