#include "slurm_rt/doctor/hook_installation.h"

#include <glob.h>
#include <sys/stat.h>

#include <span>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"
#include "slurm_rt/doctor/script_parser.h"

namespace slurm_rt::doctor {
namespace {

// What the scripts of one slurm.conf parameter do with the hook.
struct ScriptSearchResult {
  Strings commands;
  Strings unresolved_scripts;      // see HookInstallation
  Strings mentioning_scripts;      // mention the hook, but do not start it
  Strings non_executable_scripts;  // would start the hook if they were executable
};

Strings expand_glob(const std::string& pattern) {
  glob_t matches{};
  Strings paths;
  if (glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &matches) == 0) {
    for (const char* path : std::span(matches.gl_pathv, matches.gl_pathc)) paths.emplace_back(path);
  }
  globfree(&matches);
  return paths;
}

void append_unique(Strings& list, const Strings& items) {
  for (const auto& item : items) {
    if (!contains(list, item)) list.push_back(item);
  }
}

HookReferences read_hook_references(const std::string& path) {
  constexpr std::size_t kMaxProgramBytes = 64 << 20;
  std::error_code ignored;
  if (fs::path(path).filename() == kHookName || fs::canonical(path, ignored).filename() == kHookName)
    return {.commands = {quote_shell_word(path)}};
  try {
    const std::string text = read_file(path, kMaxProgramBytes);
    return text.starts_with("#!") ? find_hook_references(text) : HookReferences();
  } catch (const SystemError&) {
    return {.is_unresolved = true};
  }
}

ScriptSearchResult search_scripts(const Strings& patterns) {
  ScriptSearchResult search_result;
  for (const auto& pattern : patterns) {
    for (const auto& path : expand_glob(pattern)) {
      const HookReferences references = read_hook_references(path);
      append_unique(search_result.commands, references.commands);
      if (!references.commands.empty()) {
        struct stat status{};
        if (stat(path.c_str(), &status) == 0 && (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0)
          search_result.non_executable_scripts.push_back(path);
      } else if (references.is_unresolved) {
        search_result.unresolved_scripts.push_back(path);
      } else if (references.is_mentioned) {
        search_result.mentioning_scripts.push_back(path);
      }
    }
  }
  return search_result;
}

}  // namespace

HookInstallation inspect_hook_installation(const SlurmSettings& settings) {
  HookInstallation installation{.prologs = settings.prologs};
  const auto add_finding = [&](Level level, const std::string& message, const std::string& advice = "") {
    installation.findings.push_back({Topic::hook, level, message, advice});
  };
  Strings hook_parameters;
  const auto inspect_parameter = [&](const char* parameter, const Strings& patterns) {
    for (const auto& pattern : patterns) {
      if (!pattern.contains(std::string(kHookName) + " ")) continue;
      add_finding(Level::fail,
                  fmt::format("{} is '{}', and Slurm treats the whole value as a path", parameter, pattern),
                  "Name the hook alone, or a script that starts it with the arguments");
      return;
    }
    const ScriptSearchResult search_result = search_scripts(patterns);
    for (const auto& path : search_result.non_executable_scripts)
      add_finding(Level::fail, fmt::format("the {} {} is not executable", parameter, path),
                  "On every node: chmod +x " + quote_shell_word(path));
    if (search_result.commands.empty() && !search_result.mentioning_scripts.empty()) {
      add_finding(Level::warn,
                  fmt::format("the {} {} names it, but does not seem to start it", parameter,
                              join(search_result.mentioning_scripts, ", ")),
                  "Start it on a line of its own, as in: exec /usr/bin/slurm-rt-hook");
    }
    if (!search_result.commands.empty() && search_result.non_executable_scripts.empty())
      hook_parameters.emplace_back(parameter);
    append_unique(installation.commands, search_result.commands);
    append_unique(installation.unresolved_scripts, search_result.unresolved_scripts);
  };
  inspect_parameter("Prolog", settings.prologs);
  inspect_parameter("Epilog", settings.epilogs);
  inspect_parameter("HealthCheckProgram", split(settings.health_program, "\n"));

  const std::string advice = "Set HealthCheckProgram to the hook, and HealthCheckInterval=300";
  if (!search_scripts(settings.controller_scripts).commands.empty()) {
    add_finding(Level::fail, "it is set as PrologSlurmctld or EpilogSlurmctld, where it checks no node",
                "Set it as Prolog and Epilog instead");
  }
  if (!installation.unresolved_scripts.empty()) {
    add_finding(Level::note,
                fmt::format("whether {} starts it cannot be determined on this machine",
                            join(installation.unresolved_scripts, " or ")),
                "Run slurm-rt doctor on a compute node, as root");
  }
  if (hook_parameters.empty()) {
    if (installation.findings.empty())
      add_finding(Level::note, "slurm.conf does not start slurm-rt-hook",
                  "To check nodes around each job, see slurm-rt-hook(8)");
  } else if (!contains(hook_parameters, "HealthCheckProgram") &&
             !contains(installation.unresolved_scripts, settings.health_program)) {
    add_finding(
        Level::warn,
        fmt::format("it runs only as {}, so a node that it drains never returns", join(hook_parameters, " and ")),
        advice);
  } else if (settings.health_interval_seconds == 0) {
    add_finding(Level::warn, "HealthCheckInterval is 0, so a node that the hook drains never returns", advice);
  } else if (!settings.checks_idle_nodes) {
    add_finding(Level::warn, "HealthCheckNodeState omits IDLE, so a node that the hook drains never returns",
                "Add IDLE to HealthCheckNodeState, or remove that line");
  } else {
    add_finding(Level::ok, "it runs as " + join(hook_parameters, ", "));
  }
  return installation;
}

}  // namespace slurm_rt::doctor
