#include "slurm_rt/suite/suite.h"

#include <algorithm>

#include "health_expansion.h"
#include "selection.h"
#include "slurm_rt/config/common_fields.h"
#include "smoke.toml.h"
#include "variants.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxVariantCount = 100'000;

// Searches `directory` recursively. Skips hidden entries, such as an editor's lock files.
std::vector<fs::path> find_toml_files(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (to_lower(entry->path().extension().string()) == ".toml") {
      files.push_back(entry->path());
    }
  }
  if (error) throw UsageError("cannot read the directory {}: {}", directory.string(), error.message());
  if (files.empty()) throw UsageError("the directory {} has no .toml file", directory.string());
  std::ranges::sort(files);
  return files;
}

std::vector<TomlValue> load_documents(const Strings& paths, ErrorList& errors) {
  if (paths.empty()) return {parse_toml(kEmbeddedSmokeToml, "<built-in>")};
  std::vector<TomlValue> documents;
  std::set<fs::path> loaded_files;
  for (const auto& path : paths) {
    std::error_code ignored_error;
    for (const auto& file :
         fs::is_directory(path, ignored_error) ? find_toml_files(path) : std::vector<fs::path>{path}) {
      try {
        if (loaded_files.insert(fs::absolute(file).lexically_normal()).second) documents.push_back(load_toml(file));
      } catch (const UsageError& error) {
        errors.add_error(error.what());
      }
    }
  }
  return documents;
}

// Adds the keys of every `vars` and `matrix` table under `value` to `names`.
void collect_variables(const TomlValue& value, std::set<std::string>& names) {
  const bool declares_variables =
      value.type == TomlValue::Type::table && (value.key == "vars" || value.key == "matrix");
  for (const auto& item : value.items) {
    if (declares_variables) {
      names.insert(item.key);
    } else {
      collect_variables(item, names);
    }
  }
}

void check_settings(const SuiteContext& context, const std::vector<TomlValue>& documents, ErrorList& errors) {
  if (context.settings.empty()) return;
  std::set<std::string> declared;
  for (const auto& document : documents) collect_variables(document, declared);
  for (const auto& [name, text] : context.settings) {
    if (!declared.contains(name)) {
      errors.add_error(fmt::format("--set: no suite has '{}' in its vars or matrix; {}", name,
                                   format_suggestion(name, {declared.begin(), declared.end()})));
    }
  }
}

// Adds the [[build]] tables of `document` to `context`. Returns its [[test]] tables, each merged with the defaults.
std::vector<TomlValue> read_suite_file(const TomlValue& document, SuiteContext& context, ExpansionLimit& limit,
                                       ErrorList& errors) {
  TableReader file(document, errors);
  TomlValue defaults;
  TomlValue vars;
  file.read_table("vars", [&](TableReader& reader) {
    reader.allow_unknown_keys();
    vars = reader.get_table();
    defaults.items.push_back(vars);
  });
  file.read_table("defaults", [&](TableReader& reader) {
    reader.allow_unknown_keys();
    defaults.merge_from(reader.get_table());
  });
  const std::size_t vars_value_count = count_values(vars);
  const std::size_t defaults_value_count = count_values(defaults);
  file.for_each_table("build", [&](TableReader& reader) {
    reader.allow_unknown_keys();
    if (!limit.try_add_values(vars_value_count, reader.get_table())) return;
    const auto [existing, is_new] = context.builds.try_emplace(
        read_name(reader), SuiteContext::NamedBuild{.table = reader.get_table(), .file_vars = vars});
    if (!is_new)
      reader.add_error(
          "name", fmt::format("the build at {} has the same name; rename one", existing->second.table.get_location()));
  });
  std::vector<TomlValue> tests;
  file.for_each_table("test", [&](TableReader& reader) {
    reader.allow_unknown_keys();
    if (!limit.try_add_values(defaults_value_count, reader.get_table())) return;
    tests.emplace_back(defaults).merge_from(reader.get_table());
    expand_health_checks(tests.back(), errors);
  });
  return tests;
}

}  // namespace

std::vector<Variant> load_suites(const SuiteRequest& request, const Site& site) {
  ErrorList errors;
  const auto documents = load_documents(request.paths, errors);
  const auto context = std::make_shared<SuiteContext>();
  context->environments = site.environments;
  for (const auto& partition : site.partitions) context->site_partitions.push_back(partition.name);
  context->settings = request.get_settings_by_name();
  check_settings(*context, documents, errors);

  ExpansionLimit limit(errors);
  std::vector<TomlValue> tests;
  for (const auto& document : documents) {
    for (auto& test : read_suite_file(document, *context, limit, errors)) tests.push_back(std::move(test));
  }
  for (const auto& [name, build] : context->builds) check_named_build(build, *context, errors);
  if (tests.empty() && errors.empty()) throw UsageError("{} has no [[test]]", join(request.paths, ", "));

  std::vector<Variant> variants;
  std::map<std::string, std::string> origin_by_name;
  for (auto& test : tests) {
    if (errors.is_full() || limit.is_exceeded()) errors.throw_if_any();
    std::set<std::string> variant_names;
    for (auto& variant : expand_test(std::move(test), context, limit, errors)) {
      if (!variant.name.empty() && variant_names.insert(variant.name).second) {
        if (const auto [existing, is_new] = origin_by_name.emplace(variant.name, variant.origin); !is_new) {
          errors.add_error(fmt::format("{}: duplicate name '{}', also at {}; rename one", variant.origin, variant.name,
                                       existing->second));
        }
      }
      variants.push_back(std::move(variant));
    }
    if (variants.size() > kMaxVariantCount) {
      throw UsageError("{}: the suites have over {} variants; run fewer files at once", variants.back().origin,
                       kMaxVariantCount);
    }
  }
  if (limit.is_exceeded()) errors.throw_if_any();
  variants = select_variants(std::move(variants), request, errors);
  errors.throw_if_any();
  return variants;
}

}  // namespace slurm_rt
