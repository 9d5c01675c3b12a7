#include "test_reader.h"

#include "condition.h"
#include "criteria_reader.h"
#include "job_reader.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

constexpr Duration kDefaultBuildTimeLimit = std::chrono::minutes(20);

// Reads a string or a list of lines, and expands it. The expansion may add variables to `spec.env`.
std::string read_script(TableReader& reader, std::string_view key, const VariableScope& scope, ExecutionSpec& spec) {
  const TomlValue* value = reader.take_value(key);
  if (value == nullptr) return "";
  std::string source = value->text;
  for (const auto& line : value->items) source += line.text + "\n";
  std::string script;
  TableReader script_reader(reader.get_table(), reader.get_errors(), [&](const std::string& text) {
    return scope.expand_script(text, script, source, spec.env);
  });
  script_reader.allow_unknown_keys();
  const auto add_line = [&](const std::string& text) {
    if (script.size() <= kMaxScriptBytes + 1) script += text + "\n";
  };
  if (source.size() <= kMaxScriptBytes) {
    if (value->type == TomlValue::Type::list) {
      script_reader.for_each_string(key, add_line);
    } else {
      script_reader.visit_string(*value, add_line);
    }
  }
  if (!script.empty()) script.pop_back();
  if (std::max(source.size(), script.size()) > kMaxScriptBytes) {
    reader.add_error(
        key, fmt::format("'{}' is over {}; move it to a file in 'sources'", key, format_bytes(kMaxScriptBytes)));
  }
  if (key == "run" && trim(source).empty()) reader.add_error(key, "'run' is empty, and would pass anywhere");
  return script;
}

void read_paths(TableReader& reader, std::string_view key, Strings& paths) {
  reader.for_each_item(key, [&](const TomlValue& item) {
    reader.visit_string(item, [&](const std::string& input) {
      if (trim(input).empty()) throw UsageError("a path is empty");
      const std::string path = resolve_relative_path(item, input);
      std::error_code error;
      // The target of an absolute `link` may exist only on the compute nodes.
      const bool may_be_absent = key == "link" && input.starts_with('/');
      if (!may_be_absent && !fs::exists(path, error)) throw UsageError("{} does not exist", path);
      for (const auto& other : paths) {
        if (fs::path(other).filename() == fs::path(path).filename())
          throw UsageError("{} and {} have the same name", other, path);
      }
      paths.push_back(path);
    });
  });
}

void add_modules_and_env(TableReader& reader, ExecutionSpec& spec) {
  spec.modules.append_range(read_modules(reader));
  spec.env.append_range(read_env(reader));
}

// Returns a spec with only the modules and variables of the site environment that `environment` names, if any.
ExecutionSpec read_environment(TableReader& reader, const SuiteContext& context) {
  const auto make_spec = [&](const std::string& name) {
    Strings names;
    for (const auto& environment : context.environments) {
      if (environment.name == name) return ExecutionSpec{.modules = environment.modules, .env = environment.env};
      names.push_back(environment.name);
    }
    throw UsageError("the site file has no environment '{}'; {}", name, format_suggestion(name, names));
  };
  return reader.read_parsed("environment", make_spec).value_or(ExecutionSpec{});
}

Build read_build(TableReader& reader, const VariableScope& scope, ExecutionSpec base) {
  Build build{.spec = std::move(base)};
  build.spec.run = read_script(reader, "build", scope, build.spec);
  build.spec.time_limit = kDefaultBuildTimeLimit;
  read_paths(reader, "sources", build.spec.copy);
  reader.read_table("build_job", [&](TableReader& job) {
    build.job = read_job(job);
    build.spec.local = job.read_boolean("local").value_or(false);
    build.spec.time_limit = job.read_duration("time_limit").value_or(kDefaultBuildTimeLimit);
    if (job.has_key("flexible")) job.add_error("flexible", "a build cannot be flexible");
  });
  return build;
}

// A named build depends only on the variables of its own file and on `environment`, so that tests can share it.
Build read_named_build(const SuiteContext::NamedBuild& definition, const NodeContext* node, ExecutionSpec environment,
                       const SuiteContext& context, ErrorList& errors) {
  VariableScope scope(node, definition.table);
  for (const auto& variable : definition.file_vars.items) scope.define_variable(variable.key, variable);
  scope.define_settings(context.settings);
  TableReader reader(definition.table, errors, make_expander(scope));
  reader.require_key("build");
  add_modules_and_env(reader, environment);
  Build build = read_build(reader, scope, std::move(environment));
  build.name = read_name(reader);
  build.fetch = read_script(reader, "fetch", scope, build.spec);
  return build;
}

// Returns the reason to skip the test, or an empty string unless a term of `requires` is false.
std::string read_skip_reason(TableReader& test, const VariableScope& scope) {
  std::string reason;
  test.read_table("requires", [&](TableReader& reader) {
    const auto custom_reason = reader.read_string("reason");
    const Strings unmet_terms = evaluate_condition(reader, scope, {"reason"}).unmet_terms;
    if (!unmet_terms.empty()) reason = sanitize_text(custom_reason.value_or("requires " + join(unmet_terms, " and ")));
  });
  return reason;
}

}  // namespace

TableReader::Expander make_expander(const VariableScope& scope) {
  return [&scope](const std::string& text) { return scope.expand_text(text); };
}

void check_named_build(const SuiteContext::NamedBuild& build, const SuiteContext& context, ErrorList& errors) {
  read_named_build(build, nullptr, {}, context, errors);
}

Test read_test(TableReader& reader, const VariableScope& scope, const SuiteContext& context) {
  Test test{.skip_reason = read_skip_reason(reader, scope)};
  if (!test.skip_reason.empty() && scope.get_node() != nullptr) {
    // The other keys may be invalid for this node, such as `tasks = "{{node.gpus}}"` with 0 GPUs.
    reader.allow_unknown_keys();
    return test;
  }
  const ExecutionSpec environment = read_environment(reader, context);
  reader.for_each_string("builds", [&](const std::string& name) {
    const auto definition = context.builds.find(name);
    if (definition == context.builds.end()) {
      Strings names;
      for (const auto& build : context.builds) names.push_back(build.first);
      throw UsageError("no [[build]] is named '{}'; {}", name, format_suggestion(name, names));
    }
    test.builds.push_back(
        read_named_build(definition->second, scope.get_node(), environment, context, reader.get_errors()));
  });

  test.spec = environment;
  ExecutionSpec& spec = test.spec;
  add_modules_and_env(reader, spec);
  Build inline_build = read_build(reader, scope, spec);
  if (reader.has_key("build")) {
    test.builds.push_back(std::move(inline_build));
  } else {
    spec.copy = inline_build.spec.copy;
  }

  reader.require_key("run");
  spec.before = read_script(reader, "before", scope, spec);
  spec.run = read_script(reader, "run", scope, spec);
  spec.after = read_script(reader, "after", scope, spec);
  spec.time_limit = reader.read_duration("time_limit");
  read_paths(reader, "copy", spec.copy);
  read_paths(reader, "link", spec.link);
  spec.criteria = read_criteria(reader);
  spec.criteria.health_check = reader.take_value("health") != nullptr;
  spec.private_dir = reader.read_boolean("private_dir").value_or(false);
  spec.share_files = reader.read_boolean("share_files").value_or(false);
  // In a shared working directory, the file of one node could satisfy the criteria of another.
  for (const auto& file : spec.criteria.get_files()) spec.private_dir |= !file.starts_with('/');
  reader.read_table("job", [&](TableReader& job) { test.job = read_job(job); });
  return test;
}

}  // namespace slurm_rt
