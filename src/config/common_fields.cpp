#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {

std::string read_name(TableReader& reader) {
  constexpr std::size_t kMaxLength = 128;
  reader.require_key("name");
  const auto input = reader.read_string("name");
  std::string name(trim(input.value_or("")));
  if (input && (name.empty() || name.size() > kMaxLength || sanitize_text(name) != name)) {
    reader.add_error("name", fmt::format("a name is one line of 1 to {} characters", kMaxLength));
    return "";
  }
  return name;
}

int parse_exit_status(const std::string& text) {
  const auto status = parse_integer(text).value_or(-1);
  if (status < 0 || status > 255) throw UsageError("'{}' is not an exit status from 0 to 255", text);
  return static_cast<int>(status);
}

void require_variable_name(const std::string& name) {
  if (!is_identifier(name)) throw UsageError("'{}' cannot name a variable; use letters, digits and underscores", name);
}

Strings parse_cluster_names(const Strings& lists) {
  return split(to_lower(join(lists, ",")), ",");
}

Strings read_modules(TableReader& reader) {
  return split(join(reader.read_strings("modules"), " "), " \t\n");
}

KeyValuePairs read_env(TableReader& reader) {
  KeyValuePairs env;
  reader.for_each_entry("env", [&](const TomlValue& entry) {
    require_variable_name(entry.key);
    if (entry.text.contains("$" + entry.key) || entry.text.contains("${" + entry.key + "}")) {
      throw UsageError("values in 'env' are plain text; to extend {}, export it in 'before' or use a module",
                       entry.key);
    }
    reader.visit_scalar(entry, [&](const std::string& text) { env.emplace_back(entry.key, text); });
  });
  return env;
}

void read_job_options(TableReader& reader, std::string_view key, JobOptions& options) {
  const Strings input = reader.read_strings(key);
  if (!input.empty()) reader.get_errors().catch_errors(*reader.take_value(key), [&] { options.add_arguments(input); });
}

std::string resolve_relative_path(const TomlValue& origin, const std::string& path) {
  const char* home = getenv("HOME");
  const fs::path expanded =
      path.starts_with("~/") && home != nullptr ? fs::path(home) / path.substr(2) : fs::path(path);
  const fs::path absolute = (fs::absolute(*origin.file).parent_path() / expanded).lexically_normal();
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

}  // namespace slurm_rt
