#include "conversion.h"

#include <algorithm>

#include "slurm_rt/health/health_config.h"

namespace slurm_rt::health::nhc {

CheckDraft& NhcCallConversion::add_check(const std::string& type, const std::string& subject) {
  return drafts.emplace_back(CheckDraft{.name = function + " " + (subject == "/" ? "root" : subject), .type = type});
}

CheckDraft& NhcCallConversion::add_command(const Strings& words, const std::string& subject) {
  if (words.empty()) throw UsageError("the command is missing");
  Strings quoted(words.size());
  std::ranges::transform(words, quoted.begin(), quote_shell_word);
  CheckDraft& draft = add_check("command", subject.substr(subject.rfind('/') + 1));
  draft.add_setting("run", join(quoted, " "));
  return draft;
}

std::optional<std::string> find_timeout_omission(std::int64_t seconds) {
  const Duration budget = HealthConfig().get_check_budget(HookPhase::periodic);
  if (seconds < std::chrono::ceil<std::chrono::seconds>(budget).count()) return std::nullopt;
  return fmt::format(
      "the time limit of {}s: checks get at most {} of a run's budget, and one that needs more is "
      "unknown and never drains; shorten it, or make it a test of a suite",
      seconds, format_duration(budget));
}

void NhcCallConversion::set_timeout(std::int64_t seconds) {
  drafts.back().add_setting("timeout", fmt::format("{}s", seconds));
  if (const auto omission = find_timeout_omission(seconds); omission && !std::ranges::contains(omissions, *omission))
    omissions.push_back(*omission);
}

std::string NhcCallConversion::get_argument(std::size_t index) const {
  return index < arguments.size() ? arguments[index] : "";
}

std::string NhcCallConversion::require_argument(std::size_t index) const {
  if (get_argument(index).empty()) throw UsageError("argument {} is missing", index + 1);
  return arguments[index];
}

std::string NhcCallConversion::get_variable(const std::string& name, const std::string& default_value) const {
  return variables.contains(name) ? variables.at(name) : default_value;
}

Options NhcCallConversion::parse_options(std::string_view spec, std::string_view action_letters) {
  Options options(arguments, spec);
  warn_only = options.has_option('0');
  for (const char letter : action_letters) {
    if (options.has_option(letter)) omissions.push_back(fmt::format("the action -{}", letter));
  }
  return options;
}

std::string& get_command(CheckDraft& draft) {
  return std::get<std::string>(draft.settings.front().second);
}

void set_if_present(CheckDraft& draft, const std::string& key, const std::string& value) {
  if (value.empty()) return;
  const auto number = parse_integer(value);
  if (number && std::to_string(*number) == value) {
    draft.add_setting(key, *number);
  } else {
    draft.add_setting(key, value);
  }
}

void set_match(CheckDraft& draft, const std::string& key, const std::string& match, bool as_regex) {
  if (!match.empty()) draft.add_setting(key, NhcMatchPattern(match).to_pattern(as_regex));
}

void set_line_patterns(CheckDraft& draft, const Strings& matches, bool allow_padding) {
  Strings expect;
  Strings reject;
  for (const auto& text : matches) {
    const NhcMatchPattern match(text);
    (match.is_negated ? reject : expect).push_back(match.to_regex(allow_padding));
  }
  if (!expect.empty()) draft.add_setting("expect", expect);
  if (!reject.empty()) draft.add_setting("reject", reject);
}

}  // namespace slurm_rt::health::nhc
