#include "slurm_rt/health/health_file.h"

#include <algorithm>

#include "check_registry.h"
#include "slurm_rt/base/hostlist.h"

namespace slurm_rt::health {
namespace {

constexpr int kMaxCountSetting = 1000;  // of drain_after, resume_after and max_resumes

// Slurm kills a HealthCheckProgram after 60 s.
Duration parse_budget(const std::string& text) {
  const Duration budget = parse_duration(text);
  if (budget < std::chrono::seconds(1) || budget > std::chrono::seconds(55)) {
    throw UsageError("'{}' must be from 1s to 55s, since Slurm allows 60s", text);
  }
  return budget;
}

void read_budgets(TableReader& table, HealthConfig& config) {
  if (const TomlValue* budget = table.take_value("budget"); budget == nullptr || budget->is_scalar()) {
    if (const auto duration = table.read_parsed("budget", parse_budget)) config.budgets.fill(*duration);
    return;
  }
  table.read_table("budget", [&](TableReader& budgets) {
    for (std::size_t i = 0; i < kHookPhaseNames.size(); ++i) {
      config.budgets.at(i) = budgets.read_parsed(kHookPhaseNames.at(i), parse_budget).value_or(config.budgets.at(i));
    }
  });
}

int read_count(TableReader& table, std::string_view key, int min, int default_value) {
  return static_cast<int>(table.read_integer(key, min, kMaxCountSetting).value_or(default_value));
}

CheckDrainSettings read_drain_rule(TableReader& table, const CheckDrainSettings& defaults) {
  return {.drain_after = read_count(table, "drain_after", 1, defaults.drain_after),
          .resume_after = read_count(table, "resume_after", 1, defaults.resume_after),
          .hold = table.read_boolean("hold").value_or(defaults.hold)};
}

void read_health_section(TableReader& table, HealthConfig& config) {
  const auto read_path = [&](std::string_view key, std::string& path) {
    path = table.read_parsed(key, parse_absolute_path).value_or(path);
  };
  read_path("state_dir", config.state_dir);
  read_path("slurm_conf", config.slurm_conf);
  read_path("program", config.program);
  read_path("metrics_file", config.metrics_file);
  config.report_only = table.read_boolean("report_only").value_or(false);
  config.max_resumes = read_count(table, "max_resumes", 0, config.max_resumes);
  config.flap_window = table.read_duration("flap_window").value_or(config.flap_window);
  read_budgets(table, config);
}

std::string read_hostlist(CheckReader& reader, std::string_view key) {
  Strings hostlists;
  reader.for_each_value(key, [&](const std::string& text) {
    hostlist_contains(text, "");  // throws UsageError if the syntax is invalid
    hostlists.push_back(text);
  });
  return join(hostlists, ",");
}

Strings parse_name_list(const std::string& text) {
  Strings names = split(text, ",");
  const auto has_special_character = [](const std::string& name) {
    return name.find_first_of("()[]*!&|, ") != std::string::npos;
  };
  if (names.empty() || std::ranges::any_of(names, has_special_character)) {
    throw UsageError("'{}' is not a plain list of names; write it like [\"a\", \"b\"]", text);
  }
  return names;
}

NodeSelector read_selector(TableReader& table) {
  CheckReader reader(table);
  NodeSelector selector{.nodes = read_hostlist(reader, "nodes"),
                        .exclude_nodes = read_hostlist(reader, "exclude_nodes"),
                        .node_pattern = reader.read_pattern("node_pattern")};
  reader.for_each_value("features", [&](const std::string& text) { selector.features.emplace_back(text); });
  reader.for_each_value("partitions", [&](const std::string& text) {
    for (auto& partition : parse_name_list(text)) selector.partitions.push_back(std::move(partition));
  });
  return selector;
}

Check read_check(TableReader& table, const CheckDrainSettings& default_rule) {
  Check check;
  table.require_key("name");
  if (const auto name = table.read_string("name")) {
    check.name = trim(*name);
    if (!is_safe_name(check.name)) {
      table.add_error("name", fmt::format("the name '{}' must be 1 to 100 letters, digits, '.', '_' or '-'", *name));
    }
  }
  check.type = read_check_type(table);
  if (check.type) {
    check.timeout = check.type->get_default_timeout();
  } else {
    table.allow_unknown_keys();  // the valid keys depend on the type
  }
  check.timeout = table.read_duration("timeout").value_or(check.timeout);
  check.selector = read_selector(table);
  CheckReader(table).for_each_value("contexts", [&](const std::string& text) {
    for (const auto& name : parse_name_list(text)) check.phases.insert(parse_hook_phase(name));
  });
  if (check.phases.empty()) check.phases = {HookPhase::prolog, HookPhase::epilog, HookPhase::periodic};
  check.warn_only = table.read_choice("on_fail", {"drain", "warn"}) == "warn";
  check.drain_rule = read_drain_rule(table, default_rule);
  if (check.type && check.type->reports_each_fault_once()) check.drain_rule.drain_after = 1;
  return check;
}

}  // namespace

HealthConfig parse_health_config(std::string_view text, const std::string& file) {
  const TomlValue document = parse_toml(text, file);
  HealthConfig config;
  ErrorList errors;
  {
    TableReader root(document, errors);
    CheckDrainSettings default_rule;
    root.read_table("health", [&](TableReader& table) {
      read_health_section(table, config);
      default_rule = read_drain_rule(table, default_rule);
    });
    const TomlValue* checks = root.take_value("check");
    if (checks == nullptr || checks->items.empty()) {
      errors.add_error(document, "there is no [[check]]; `slurm-rt health init` prints some to start from");
    } else if (checks->items.size() > kMaxCheckCount) {
      throw UsageError("{}: there are over {} checks; list several nodes, paths or devices in one check", file,
                       kMaxCheckCount);
    } else {
      config.checks.reserve(checks->items.size());
    }
    std::set<std::string> names;
    root.for_each_table("check", [&](TableReader& table) {
      const std::string& name = config.checks.emplace_back(read_check(table, default_rule)).name;
      if (!name.empty() && !names.insert(name).second) {
        table.add_error("name", fmt::format("another check is named '{}'; rename one", name));
      }
    });
  }
  errors.throw_if_any();
  return config;
}

HealthConfig load_health_config(const std::string& file) {
  try {
    return parse_health_config(read_file(file, kMaxConfigBytes), file);
  } catch (const SystemError& error) {
    throw UsageError("{}; `slurm-rt health init` prints a health file to start from", error.what());
  }
}

}  // namespace slurm_rt::health
