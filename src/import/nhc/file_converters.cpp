// Converters for check_fs_* and check_file_*.
#include <algorithm>

#include "conversion.h"

namespace slurm_rt::health::nhc {
namespace {

CheckDraft& add_path_check(NhcCallConversion& call, const std::string& type, const Strings& paths) {
  if (paths.empty()) throw UsageError("the path is missing");
  CheckDraft& draft = call.add_check(type, paths[0]);
  draft.add_setting("path", paths.size() == 1 ? CheckDraft::Setting(paths[0]) : CheckDraft::Setting(paths));
  return draft;
}

void convert_mount(NhcCallConversion& call) {
  const bool has_mode = call.function != "fs_mount";
  if (call.get_argument(0).starts_with('/')) {  // the positional form: path, source, type and options
    Strings option_form = {"-f", call.get_argument(0)};
    for (std::size_t i = 1; i < (has_mode ? 3U : 4U); ++i) {
      if (!call.get_argument(i).empty())
        option_form.insert(option_form.end(), {{'-', " sto"[i]}, call.get_argument(i)});
    }
    call.arguments = option_form;
  }
  const Options options = call.parse_options("0rE:F:O:e:f:o:s:t:", "reE");
  Strings paths = options.get_values('f');
  paths.append_range(options.operands);
  paths.append_range(options.get_values('F'));
  CheckDraft& draft = add_path_check(call, "mount", paths);
  if (options.has_option('t')) draft.add_setting("fstype", intersect_matches(options.get_values('t')));
  if (options.has_option('s')) draft.add_setting("source", intersect_matches(options.get_values('s')));
  Strings mount_options;
  if (has_mode) mount_options.push_back(call.function.substr(call.function.size() - 2));
  for (const auto& match : options.get_values('o'))
    mount_options.push_back(NhcMatchPattern(match).to_pattern(/*as_regex=*/true));
  if (!mount_options.empty()) draft.add_setting("options", mount_options);
}

void convert_fs_totals(NhcCallConversion& call) {
  CheckDraft& draft = add_path_check(call, "space", {call.require_argument(0)});
  const bool counts_inodes = call.function == "fs_inodes";
  for (const auto& [index, prefix] : {std::pair(1, "min_"), std::pair(2, "max_")}) {
    const std::string limit = call.get_argument(index);
    if (!limit.empty())
      set_if_present(draft, prefix + call.function.substr(3),
                     counts_inodes ? convert_count(limit) : convert_size(limit));
  }
}

void convert_fs_free(NhcCallConversion& call) {
  const bool counts_inodes = call.function == "fs_ifree";
  set_if_present(
      add_path_check(call, "space", {call.require_argument(0)}), counts_inodes ? "min_free_inodes" : "min_free",
      counts_inodes ? convert_count(call.require_argument(1)) : convert_size_or_percent(call.require_argument(1)));
}

void convert_fs_used(NhcCallConversion& call) {
  const bool counts_inodes = call.function == "fs_iused";
  const std::string quantity = counts_inodes ? "used_inodes" : "used";
  const std::string limit =
      counts_inodes ? convert_count(call.require_argument(1)) : convert_size_or_percent(call.require_argument(1));
  CheckDraft& draft = add_path_check(call, "space", {call.require_argument(0)});
  // NHC fails when usage >= limit, and df rounds the percentage up. So "90%" allows at most 89%.
  const std::int64_t percent = limit.ends_with('%') ? parse_unsigned(limit.substr(0, limit.size() - 1)) : 0;
  if (percent == 0) {
    set_if_present(draft, quantity + "_below", limit);
  } else {
    draft.add_setting("max_" + quantity, fmt::format("{}%", std::min<std::int64_t>(percent - 1, 100)));
  }
}

void convert_file_contents(NhcCallConversion& call) {
  if (call.arguments.size() < 2) throw UsageError("the pattern is missing");
  set_line_patterns(add_path_check(call, "file", {call.require_argument(0)}),
                    {call.arguments.begin() + 1, call.arguments.end()},
                    /*allow_padding=*/true);
}

void convert_file_test(NhcCallConversion& call) {
  static const std::map<std::string, std::string> property_by_flag = {
      {"-a", "present"},  {"-e", "present"},  {"-f", "file"},       {"-d", "directory"}, {"-h", "symlink"},
      {"-L", "symlink"},  {"-S", "socket"},   {"-p", "pipe"},       {"-b", "block"},     {"-c", "character"},
      {"-r", "readable"}, {"-w", "writable"}, {"-x", "executable"}, {"-s", "nonempty"},  {"-u", "setuid"},
      {"-g", "setgid"},   {"-k", "sticky"}};
  const bool is_negated = std::erase(call.arguments, "-!") > 0;
  Strings flags;
  Strings paths;
  Strings properties;
  for (const auto& word : call.arguments) {
    (word.starts_with('-') ? flags : paths).push_back(word);
    if (property_by_flag.contains(word)) {
      properties.push_back((is_negated ? "!" : "") + property_by_flag.at(word));
    } else if (word.starts_with('-') && !std::ranges::contains(Strings{"-t", "-O", "-G", "-N"}, word)) {
      throw UsageError("NHC has no test {}", word);
    }
  }
  if (flags.empty() || paths.empty()) throw UsageError("it needs a test and a path");
  // -! negates the conjunction of all tests, whereas `is` negates each one. They agree only for a single test.
  if (properties.size() == flags.size() && (!is_negated || flags.size() * paths.size() == 1)) {
    add_path_check(call, "file", paths).add_setting("is", properties);
    return;
  }
  constexpr std::size_t kMaxTestCount = 1000;
  if (flags.size() * paths.size() > kMaxTestCount)
    throw UsageError("it expands to over {} tests; split it", kMaxTestCount);
  Strings tests;
  for (const auto& flag : flags) {
    for (const auto& path : paths) tests.push_back(fmt::format("{} {}", flag, quote_shell_word(path)));
  }
  call.add_check("command", paths[0])
      .add_setting("run", fmt::format("[[ {}( {} ) ]]", is_negated ? "! " : "", join(tests, " && ")));
}

void convert_file_stat(NhcCallConversion& call) {
  const Options options = call.parse_options("D:G:M:N:O:T:U:d:g:m:n:o:t:u:");
  if (options.has_option('d') || options.has_option('D'))
    call.omissions.emplace_back("the file system's device number");
  CheckDraft& draft = add_path_check(call, "file", options.operands);
  draft.add_setting("follow_links", false);
  for (const auto& [key, id_letter, name_letter] : {std::tuple("owner", 'u', 'U'), std::tuple("group", 'g', 'G')}) {
    if (options.has_option(id_letter) && options.has_option(name_letter))
      call.omissions.push_back(fmt::format("-{}, beside -{}", name_letter, id_letter));
    set_if_present(draft, key, options.get_value(options.has_option(id_letter) ? id_letter : name_letter));
  }
  for (const auto& [key, letter] : {std::pair("mode", 'm'), std::pair("mode_bits", 'M')}) {
    const std::string mode = options.get_value(letter);
    if (!mode.empty())
      draft.add_setting(key, mode.starts_with('0') ? mode : fmt::format("{:04o}", parse_unsigned(mode)));
  }
  const auto format_device_number = [&](char letter) {
    return options.has_option(letter) ? std::to_string(parse_unsigned(options.get_value(letter))) : "*";
  };
  if (options.has_option('t') || options.has_option('T'))
    draft.add_setting("device", format_device_number('t') + ":" + format_device_number('T'));
  for (const auto& [key, letter] : {std::pair("max_age", 'n'), std::pair("min_age", 'o'),
                                    std::pair("max_change_age", 'N'), std::pair("min_change_age", 'O')}) {
    if (!options.has_option(letter)) continue;
    const auto seconds = parse_unsigned(options.get_value(letter));
    draft.add_setting(key, seconds == 0 ? "0" : fmt::format("{}s", seconds));
  }
}

}  // namespace

Converters get_file_converters() {
  return {{"fs_mount", convert_mount},      {"fs_mount_rw", convert_mount},
          {"fs_mount_ro", convert_mount},   {"fs_size", convert_fs_totals},
          {"fs_inodes", convert_fs_totals}, {"fs_free", convert_fs_free},
          {"fs_ifree", convert_fs_free},    {"fs_used", convert_fs_used},
          {"fs_iused", convert_fs_used},    {"file_contents", convert_file_contents},
          {"file_test", convert_file_test}, {"file_stat", convert_file_stat}};
}

}  // namespace slurm_rt::health::nhc
