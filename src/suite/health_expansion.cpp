#include "health_expansion.h"

#include "slurm_rt/config/common_fields.h"
#include "slurm_rt/health/health_file.h"

namespace slurm_rt {

void expand_health_checks(TomlValue& test, ErrorList& errors) {
  using Type = TomlValue::Type;
  const TomlValue* origin = test.find("health");
  if (origin == nullptr) return;
  const auto make_value = [&](Type type, const std::string& key, const std::string& text = "") {
    return TomlValue{.type = type, .key = key, .text = text, .file = origin->file, .line = origin->line};
  };
  if (test.find("run") != nullptr) errors.add_error(*origin, "a test has either 'health' or 'run'; remove one");
  const std::string file = resolve_relative_path(*origin, origin->text);
  TomlValue axis = make_value(Type::list, "check");
  errors.catch_errors(*origin, [&] {
    if (origin->type != Type::string) throw UsageError("'health' must be the path of a health.toml, in quotes");
    for (const auto& check : health::load_health_config(file).checks)
      axis.items.push_back(make_value(Type::string, "check", check.name));
  });
  // The nodes run this executable at the same path, from a shared file system or from the same package.
  const std::string command =
      fmt::format("{} health check --for-suite --config {}",
                  quote_shell_word(fs::read_symlink("/proc/self/exe").string()), quote_shell_word(file));
  TomlValue additions = make_value(Type::table, test.key);
  if (axis.items.empty()) {
    additions.items.push_back(make_value(Type::string, "run", "false"));
  } else {
    additions.items.push_back(
        make_value(Type::string, "run", replace_all(command, "{{", "{{{{") + " --only {{check}}"));
    additions.items.emplace_back(make_value(Type::table, "matrix")).items.push_back(std::move(axis));
  }
  test.merge_from(additions);
}

}  // namespace slurm_rt
