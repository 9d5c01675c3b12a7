#include "slurm_rt/config/site_file.h"

#include <algorithm>

#include "service_section.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

SitePartition read_partition(TableReader& reader) {
  SitePartition partition{.name = read_name(reader), .origin = reader.get_table().get_location()};
  read_job_options(reader, "access", partition.access);
  partition.clusters = parse_cluster_names(reader.read_strings("clusters"));
  if (const Strings access_clusters = split(partition.access.get_text("clusters"), ","); !access_clusters.empty()) {
    if (!partition.clusters.empty() && partition.clusters != access_clusters) {
      reader.add_error("clusters", "'clusters' and the -M in 'access' differ; keep one of them");
    }
    partition.clusters = access_clusters;
    partition.access.values.erase("clusters");
  }
  if (const auto slurm_conf = reader.read_string("slurm_conf"))
    partition.slurm_conf = resolve_relative_path(reader.get_table(), *slurm_conf);
  partition.max_jobs = reader.read_integer("max_jobs", 1, 1'000'000).value_or(0);
  partition.clean_env = reader.read_boolean("clean_env").value_or(false);
  partition.whole_nodes = reader.read_boolean("whole_nodes").value_or(false);
  reader.for_each_item("tasks_per_node", [&](const TomlValue& item) {
    const auto count = parse_integer(item.text).value_or(0);
    if (count < 1 || count > 32'767)
      throw UsageError("'tasks_per_node' must list integers from 1 to 32767, such as [1, 2, 4]");
    partition.tasks_per_node.push_back(count);
  });
  return partition;
}

SiteEnvironment read_environment(TableReader& reader) {
  SiteEnvironment environment{.name = read_name(reader), .modules = read_modules(reader), .env = read_env(reader)};
  for (const char* key : {"cc", "cxx", "fc", "cppflags", "cflags", "cxxflags", "fflags", "ldflags"}) {
    if (const auto text = reader.read_string(key)) environment.env.emplace_back(to_upper(key), *text);
  }
  return environment;
}

// Appends each [[`key`]] table to `items`. Their names must be unique.
template <class Item>
void read_named_tables(TableReader& file, std::string_view key, Item (*read_item)(TableReader&),
                       std::vector<Item>& items) {
  file.for_each_table(key, [&](TableReader& reader) {
    Item item = read_item(reader);
    if (!item.name.empty() && std::ranges::contains(items, item.name, &Item::name)) {
      reader.add_error("name", fmt::format("there is already a {} named '{}'; rename one", key, item.name));
    }
    items.push_back(std::move(item));
  });
}

ServiceSiteConfig read_site_file(const TomlValue& document) {
  ServiceSiteConfig config;
  ErrorList errors;
  {  // the reader's destructor adds the errors for unknown keys
    TableReader file(document, errors);
    read_named_tables(file, "partition", read_partition, config.site.partitions);
    read_named_tables(file, "environment", read_environment, config.site.environments);
    if (const auto directory = file.read_string("run_dir"))
      config.site.run_dir = resolve_relative_path(document, *directory);
    file.read_table("service", [&](TableReader& reader) { config.settings = read_service_section(reader); });
  }
  errors.throw_if_any();
  return config;
}

}  // namespace

fs::path find_site_file(const std::string& explicit_path) {
  if (!explicit_path.empty()) return explicit_path;
  for (const fs::path& path :
       {get_xdg_directory("XDG_CONFIG_HOME", ".config") / "site.toml", fs::path("/etc/slurm-rt/site.toml")}) {
    std::error_code ignored_error;
    if (fs::exists(path, ignored_error)) return path;
  }
  return {};
}

Site load_site(const fs::path& path) {
  return path.empty() ? Site() : read_site_file(load_toml(path)).site;
}

ServiceSiteConfig parse_service_site_config(std::string_view text, const std::string& file) {
  const TomlValue document = parse_toml(text, file);
  ServiceSiteConfig config = read_site_file(document);
  if (document.find("service") == nullptr)
    throw UsageError("{} has no [service] table; add one that names a user, as in user = \"nodecheck\"", file);
  if (config.settings.run_dir.empty()) config.settings.run_dir = config.site.run_dir;
  return config;
}

}  // namespace slurm_rt
