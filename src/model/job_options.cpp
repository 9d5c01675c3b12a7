#include "slurm_rt/model/job_options.h"

#include <array>
#include <ctime>

#include "sbatch_option.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/units.h"

namespace slurm_rt {
namespace {

struct ParsedOption {
  const SbatchOption& option;
  std::string_view value;
};

ParsedOption parse_option(std::string_view input) {
  const bool is_short = input.size() > 1 && input[0] == '-' && input[1] != '-';
  if (input.starts_with("--")) {
    input.remove_prefix(2);
  } else if (is_short) {
    input.remove_prefix(1);
  }
  const auto name = input.substr(0, is_short ? 1 : input.find_first_of("= \t"));
  auto value = trim(input.substr(name.size()));
  if (value.starts_with('=')) value = trim(value.substr(1));
  if (value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return {find_sbatch_option(name), value};
}

// Splits `input` before each unquoted word that starts with a dash and a letter, or with two dashes.
std::vector<std::string_view> split_options(std::string_view input) {
  std::vector<std::string_view> options;
  std::size_t begin = 0;
  char quote = 0;
  for (std::size_t i = 0; i + 2 < input.size(); ++i) {
    const char c = input[i];
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote == 0 && c == ' ' && input[i + 1] == '-' &&
               (input[i + 2] == '-' || std::isalpha(static_cast<unsigned char>(input[i + 2])) != 0)) {
      options.push_back(trim(input.substr(begin, i - begin)));
      begin = i + 1;
    }
  }
  options.push_back(input.substr(begin));
  return options;
}

// Stores `value`, and removes the options that are mutually exclusive with `name`.
void assign_option(JobOptions& options, const std::string& name, const std::string& value) {
  static const std::array<Strings, 3> exclusive_groups = {
      Strings{"mem", "mem-per-cpu", "mem-per-gpu"}, {"exclusive", "oversubscribe"}, {"cpus-per-task", "cpus-per-gpu"}};
  for (const auto& group : exclusive_groups) {
    if (contains(group, name))
      std::erase_if(options.values, [&](const auto& entry) { return contains(group, entry.first); });
  }
  options.values[name] = value;
}

void append_unique(Strings& list, const Strings& items) {
  for (const auto& item : items) {
    if (!contains(list, item)) list.push_back(item);
  }
}

}  // namespace

void JobOptions::set_option(std::string_view name, std::string_view value) {
  const SbatchOption& option = find_sbatch_option(name);
  value = trim(value);
  if (option.value == SbatchOption::Value::required && value.empty()) {
    throw UsageError("--{0} needs a value; write {0}=VALUE", option.name);
  }
  if (option.value == SbatchOption::Value::none && !value.empty()) throw UsageError("--{} takes no value", option.name);
  const std::string normalized =
      with_error_location(fmt::format("--{}", option.name), [&] { return option.normalize(value); });
  if (option.name == "constraint") {
    append_unique(constraints, {normalized});
  } else if (option.name == "nodelist") {
    append_unique(nodelists, {normalized});
  } else if (option.name == "exclude") {
    append_unique(excludes, {normalized});
  } else {
    assign_option(*this, std::string(option.name), normalized);
  }
}

void JobOptions::add_options(std::string_view input) {
  for (const auto text : split_options(trim(input))) {
    const auto [option, value] = parse_option(text);
    set_option(option.name, value);
  }
}

void JobOptions::add_arguments(const Strings& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (needs_value(arguments[i]) && i + 1 < arguments.size() && !arguments[i + 1].starts_with('-')) {
      add_options(arguments[i] + "=" + arguments[i + 1]);
      ++i;
    } else {
      add_options(arguments[i]);
    }
  }
}

bool JobOptions::needs_value(std::string_view input) {
  if (!input.starts_with('-') || input.find_first_of("= ") != std::string_view::npos) return false;
  const auto [option, value] = parse_option(input);
  return option.value == SbatchOption::Value::required && value.empty();
}

void JobOptions::merge_from(const JobOptions& overrides) {
  for (const auto& [name, value] : overrides.values) assign_option(*this, name, value);
  append_unique(constraints, overrides.constraints);
  append_unique(nodelists, overrides.nodelists);
  append_unique(excludes, overrides.excludes);
}

void JobOptions::intersect_with(const JobOptions& other) {
  std::erase_if(values, [&](const auto& entry) {
    return !other.has_option(entry.first) || other.get_text(entry.first) != entry.second;
  });
  for (const auto list : {&JobOptions::constraints, &JobOptions::nodelists, &JobOptions::excludes}) {
    std::erase_if(this->*list, [&](const std::string& item) { return !contains(other.*list, item); });
  }
}

std::string JobOptions::get_text(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

std::optional<std::int64_t> JobOptions::get_number(std::string_view name) const {
  return parse_integer(get_text(name));
}

std::int64_t parse_time_point(std::string_view text, std::int64_t now) {
  const std::string input = to_upper(text);
  if (input == "NOW") return now;
  if (input.starts_with("NOW+")) {
    const auto offset = text.substr(4);
    return now +
           (parse_integer(offset) ? parse_duration(fmt::format("{}s", offset)) : parse_duration(offset)).count() / 1000;
  }
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%H:%M:%S", "%H:%M"}) {
    std::tm fields{};
    localtime_r(&now, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    fields.tm_isdst = -1;
    const char* end = strptime(input.c_str(), format, &fields);
    if (end == nullptr || *end != '\0') continue;
    // A time with no date means its next occurrence. mktime() gets a copy, because it sets tm_isdst for today.
    if (std::tm today = fields; std::string_view(format).starts_with("%H") && std::mktime(&today) < now)
      ++fields.tm_mday;
    return std::mktime(&fields);
  }
  throw UsageError("'{}' is not a time; write it like now+30minutes, 16:00 or 2030-01-31T16:00", text);
}

}  // namespace slurm_rt
