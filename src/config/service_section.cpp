#include "service_section.h"

#include <algorithm>

#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

// Both leave the last argument unchanged if `key` is absent or invalid.
void read_duration_into(TableReader& reader, std::string_view key, Duration& duration) {
  duration = reader.read_duration(key).value_or(duration);
}

void read_path_into(TableReader& reader, std::string_view key, std::string& path) {
  const auto input = reader.read_string(key);
  if (!input) return;
  if (trim(*input).empty()) {
    reader.add_error(key, fmt::format("'{}' is empty; give a path", key));
  } else {
    path = resolve_relative_path(reader.get_table(), *input);
  }
}

std::vector<SuiteGroup> read_suite_groups(TableReader& reader) {
  Duration default_interval = std::chrono::hours(24);
  read_duration_into(reader, "every", default_interval);
  if (!reader.has_key("suites")) return {SuiteGroup{.interval = default_interval}};
  std::vector<SuiteGroup> groups;
  Strings seen_paths;
  reader.for_each_item("suites", [&](const TomlValue& item) {
    std::string path;
    Duration interval = default_interval;
    if (item.type == TomlValue::Type::table) {
      reader.visit_table(item, [&](TableReader& entry) {
        entry.require_key("path");
        read_path_into(entry, "path", path);
        read_duration_into(entry, "every", interval);
      });
    } else {
      reader.visit_string(item, [&](const std::string& text) { path = resolve_relative_path(item, text); });
    }
    if (path.empty()) return;
    if (std::ranges::contains(seen_paths, path)) throw UsageError("{} is in 'suites' twice; remove one", path);
    seen_paths.push_back(path);
    auto group = std::ranges::find(groups, interval, &SuiteGroup::interval);
    if (group == groups.end()) group = groups.insert(group, SuiteGroup{.interval = interval});
    group->paths.push_back(path);
  });
  if (groups.empty() && reader.get_errors().empty())
    reader.add_error("suites", "'suites' is empty; name a suite, or remove the key to run the smoke suite");
  return groups;
}

}  // namespace

Strings ServiceSettings::get_suite_paths() const {
  Strings paths;
  for (const auto& group : suites) paths.append_range(group.paths);
  return paths;
}

Duration ServiceSettings::get_min_interval() const {
  Duration min_interval = Duration::max();
  for (const auto& group : suites) min_interval = std::min(min_interval, group.interval);
  return min_interval;
}

ServiceSettings read_service_section(TableReader& reader) {
  ServiceSettings settings;
  reader.require_key("user");
  settings.user = trim(reader.read_string("user").value_or(""));
  if (settings.user == "root") reader.add_error("user", "tests never run as root; name an account with no privileges");
  settings.suites = read_suite_groups(reader);
  read_job_options(reader, "options", settings.options);
  if (settings.options.has_option("job-name"))
    reader.add_error("options", "the service finds its jobs by their name; remove --job-name");
  read_path_into(reader, "run_dir", settings.run_dir);
  read_path_into(reader, "state_dir", settings.state_dir);
  read_path_into(reader, "metrics_file", settings.metrics_file);
  settings.on_event = trim(reader.read_string("on_event").value_or(""));
  settings.report_only = reader.read_boolean("report_only").value_or(false);
  settings.max_testing = reader.read_parsed("max_testing", CountOrPercent::parse);
  if (settings.max_testing && settings.max_testing->amount <= 0)
    reader.add_error("max_testing", "'max_testing' must be above 0");
  settings.max_drain = reader.read_parsed("max_drain", CountOrPercent::parse);
  settings.resume_after = reader.read_integer("resume_after", 1, 100).value_or(settings.resume_after);
  settings.max_resumes = reader.read_integer("max_resumes", 0, 1000).value_or(settings.max_resumes);
  settings.poll = std::min(settings.poll, settings.get_min_interval());
  read_duration_into(reader, "poll", settings.poll);
  read_duration_into(reader, "drain_window", settings.drain_window);
  read_duration_into(reader, "max_wait", settings.max_wait);
  read_duration_into(reader, "retest_after", settings.retest_after);
  read_duration_into(reader, "flap_window", settings.flap_window);
  read_duration_into(reader, "keep_runs", settings.keep_runs);
  return settings;
}

}  // namespace slurm_rt
