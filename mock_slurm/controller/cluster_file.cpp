// Reads a cluster file into a Site. The manual's page on the mock describes the format.
#include <cmath>

#include "common/names.h"
#include "controller/controller.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/config/table_reader.h"

namespace mock_slurm {
namespace {

constexpr std::int64_t kMaxCpus = 65'000;
constexpr std::int64_t kMaxCount = 1'000'000'000;

template <class Target, class Source>
void assign_if_set(Target& target, const std::optional<Source>& value) {
  if (value) target = static_cast<Target>(*value);
}

Seconds parse_signed_duration(const std::string& text) {
  return text.starts_with('-') ? -parse_duration(text.substr(1)) : parse_duration(text);
}

std::optional<std::string> read_joined_list(TableReader& table, std::string_view key) {
  const auto items = table.read_strings(key);
  return table.has_key(key) ? std::optional(join(items, ",")) : std::nullopt;
}

std::optional<std::set<NodeIndex>> read_node_set(TableReader& table, const Cluster& cluster) {
  return table.read_parsed("nodes", [&](const std::string& hostlist) {
    std::set<NodeIndex> nodes;
    for (const auto& name : expand_hostlist(hostlist)) {
      if (!cluster.node_index_by_name.contains(name)) throw UsageError("no [[node]] is named {}", name);
      nodes.insert(cluster.node_index_by_name.at(name));
    }
    return nodes;
  });
}

Environment read_node_environment(TableReader& table) {
  Environment environment;
  table.for_each_entry("env", [&](const TomlValue& entry) {
    table.visit_scalar(entry, [&](const std::string& text) { environment[entry.key] = text; });
  });
  if (const auto offset = table.read_parsed("clock_offset", parse_signed_duration)) {
    const std::string library = get_mock_directory() / "clock_shift.so";
    if (library.find_first_of(" :") != std::string::npos) {
      throw UsageError("clock_offset is unavailable: LD_PRELOAD would split the path {} at a space or colon", library);
    }
    environment["LD_PRELOAD"] = library;
    environment["MOCK_SLURM_CLOCK_OFFSET"] = std::to_string(std::lround(offset->count()));
  }
  return environment;
}

// For a node that an earlier table defined, overrides only the keys that `table` has.
void read_nodes(TableReader& table, Cluster& cluster) {
  table.require_key("names");
  const auto names = table.read_parsed("names", expand_hostlist).value_or(Strings());
  const auto cpus = table.read_integer("cpus", 1, kMaxCpus);
  const auto sockets = table.read_integer("sockets", 1, kMaxCpus);
  const auto threads = table.read_integer("threads", 1, kMaxCpus);
  const auto memory_mb =
      table.read_parsed("memory", [](const std::string& text) { return parse_bytes(text, 1 << 20) >> 20; });
  const auto features = read_joined_list(table, "features");
  const auto active_features = read_joined_list(table, "active_features");
  const auto gres =
      table.read_parsed("gres", [](const std::string& text) { return std::pair(text, parse_node_gres(text)); });
  const auto arch = table.read_string("arch");
  const auto state = table.read_parsed("state", parse_node_state);
  const auto reason = table.read_string("reason");
  const auto hidden = table.read_boolean("hidden");
  const auto sees_work_dir = table.read_boolean("sees_work_dir");
  const auto environment = read_node_environment(table);
  const auto busy_cpus = table.read_integer("busy_cpus", 0, kMaxCpus);
  const auto busy_for = table.read_duration("busy_for");
  const auto now = time(nullptr);

  for (const auto& name : names) {
    const auto [entry, is_new] = cluster.node_index_by_name.try_emplace(name, cluster.nodes.size());
    if (is_new) cluster.nodes.push_back({.info = {.name = name, .boot_time = now}, .traits = {.name = name}});
    Node& node = cluster.nodes[entry->second];
    assign_if_set(node.info.cpus, cpus);
    assign_if_set(node.info.sockets, sockets);
    assign_if_set(node.info.threads, threads);
    assign_if_set(node.info.memory_mb, memory_mb);
    assign_if_set(node.info.features, features);
    assign_if_set(node.info.active_features, active_features ? active_features : features);
    assign_if_set(node.info.arch, arch);
    assign_if_set(node.info.state, state);
    assign_if_set(node.info.reason, reason);
    assign_if_set(node.is_hidden, hidden);
    assign_if_set(node.traits.is_work_directory_visible, sees_work_dir);
    if (reason) node.info.reason_time = now;
    if (gres) std::tie(node.info.gres, node.gres) = *gres;
    for (const auto& [key, value] : environment) node.traits.environment[key] = value;

    const auto base = node.get_base_state();
    if (base == NODE_STATE_MIXED || base == NODE_STATE_ALLOCATED || (busy_for && node.foreign_cpus == 0)) {
      node.foreign_cpus = base == NODE_STATE_MIXED ? (node.info.cpus + 1) / 2 : node.info.cpus;
      node.set_base_state(NODE_STATE_IDLE);
    }
    assign_if_set(node.foreign_cpus, busy_cpus);
    if (busy_for) cluster.schedule_event(*busy_for, {.type = EventType::foreign_jobs_end, .node_index = entry->second});
  }
}

// The partition has all nodes of `cluster` if `nodes` is nullopt.
void add_partition(Cluster& cluster, PartitionInfo info, const std::optional<std::set<NodeIndex>>& nodes) {
  Partition partition{.info = std::move(info)};
  if (nodes) {
    partition.nodes = *nodes;
  } else {
    for (NodeIndex index = 0; index < cluster.nodes.size(); ++index) partition.nodes.insert(index);
  }
  partition.info.nodes = format_node_list(cluster, std::vector(partition.nodes.begin(), partition.nodes.end()));
  partition.info.node_count = partition.nodes.size();
  for (const auto index : partition.nodes) partition.info.cpus += cluster.nodes[index].info.cpus;
  cluster.partitions.push_back(std::move(partition));
}

void read_partition(TableReader& table, Cluster& cluster) {
  static const std::map<std::string, std::uint16_t> kStates = {
      {"up", PARTITION_UP}, {"down", PARTITION_DOWN}, {"drain", PARTITION_DRAIN}, {"inactive", PARTITION_INACTIVE}};
  PartitionInfo info;
  table.require_key("name");
  assign_if_set(info.name, table.read_string("name"));
  if (table.read_boolean("default").value_or(false)) info.flags |= PART_FLAG_DEFAULT;
  if (table.read_boolean("hidden").value_or(false)) info.flags |= PART_FLAG_HIDDEN;
  info.state = kStates.at(table.read_choice("state", {"up", "down", "drain", "inactive"}).value_or("up"));
  if (const auto max_time = table.read_duration("max_time")) {
    info.max_minutes = std::chrono::ceil<std::chrono::minutes>(*max_time).count();
  }
  assign_if_set(info.max_nodes, table.read_integer("max_nodes", 1, kMaxCount));
  assign_if_set(info.accounts, read_joined_list(table, "accounts"));
  assign_if_set(info.qos, read_joined_list(table, "qos"));
  add_partition(cluster, info, read_node_set(table, cluster));
}

void read_reservation(TableReader& table, Cluster& cluster) {
  constexpr std::chrono::days kDefaultDuration{365};
  table.require_key("name");
  table.require_key("nodes");
  const auto nodes = read_node_set(table, cluster).value_or(std::set<NodeIndex>());
  ReservationInfo info{.name = table.read_string("name").value_or("")};
  assign_if_set(info.users, read_joined_list(table, "users"));
  assign_if_set(info.accounts, read_joined_list(table, "accounts"));
  if (table.read_boolean("maint").value_or(false)) info.flags |= RESERVE_FLAG_MAINT;
  if (table.read_boolean("overlap").value_or(false)) info.flags |= RESERVE_FLAG_OVERLAP;
  const Seconds start_delay = table.read_parsed("starts_in", parse_signed_duration).value_or(Seconds(0));
  const Seconds duration = table.read_duration("for").value_or(kDefaultDuration);
  info.start_time = time(nullptr) + std::lround(start_delay.count());
  info.end_time = info.start_time + std::lround(duration.count());
  info.node_count = nodes.size();
  add_reservation(cluster, {.info = info, .nodes = nodes});
}

void read_fault(TableReader& table, Cluster& cluster) {
  Fault fault;
  table.require_key("kind");
  const auto names = split(kFaultNames, " ");
  const auto name = table.read_choice("kind", names).value_or(names[0]);
  fault.type = static_cast<EventType>(std::ranges::find(names, name) - names.begin());
  assign_if_set(fault.nodes, read_node_set(table, cluster));
  assign_if_set(fault.call_name, table.read_choice("call", get_library_call_names()));
  assign_if_set(fault.nth_match, table.read_integer("nth", 1, kMaxCount));
  assign_if_set(fault.max_trigger_count, table.read_integer("times", 1, kMaxCount));
  assign_if_set(fault.probability, table.read_number("probability"));
  assign_if_set(fault.delay, table.read_duration("after"));
  assign_if_set(fault.jitter, table.read_duration("jitter"));
  assign_if_set(fault.duration, table.read_duration("for"));
  if (fault.probability < 0 || fault.probability > 1) {
    table.add_error("probability", fmt::format("expected a number from 0 to 1, got {}", fault.probability));
  }
  if (fault.is_triggered_by_job() && !fault.call_name.empty()) {
    table.add_error("call", fmt::format("{} is triggered by a job, not by a call", name));
  }
  if (fault.call_name.empty() && (fault.type == EventType::reply_lost || fault.type == EventType::submit_limit)) {
    fault.call_name = "submit";
  }
  cluster.faults.push_back(fault);
}

Cluster read_cluster(TableReader& table, const ClusterSettings& inherited_settings) {
  Cluster cluster{.name = to_lower(table.read_string("name").value_or("alpha")), .settings = inherited_settings};
  auto& settings = cluster.settings;
  assign_if_set(settings.message_timeout, table.read_duration("message_timeout"));
  assign_if_set(settings.slurmd_timeout, table.read_duration("slurmd_timeout"));
  assign_if_set(settings.kill_wait, table.read_duration("kill_wait"));
  assign_if_set(settings.min_job_age, table.read_duration("min_job_age"));
  assign_if_set(settings.minute_duration, table.read_duration("minute"));
  assign_if_set(settings.max_submit_jobs, table.read_integer("max_submit_jobs", 0, kMaxCount));
  assign_if_set(settings.max_job_count, table.read_integer("max_job_count", 0, kMaxCount));
  assign_if_set(settings.seed, table.read_integer("seed", 0, UINT32_MAX));
  assign_if_set(cluster.next_job_id, table.read_integer("first_job_id", 1, kMaxCount));

  table.require_key("node");
  table.for_each_table("node", [&](TableReader& entry) { read_nodes(entry, cluster); });
  for (const auto& node : cluster.nodes) {
    for (const auto& feature : split(node.info.features, ",")) cluster.features.insert(feature);
    for (const auto& [name, count] : node.gres) cluster.gres_names.insert(name);
  }
  table.for_each_table("partition", [&](TableReader& entry) { read_partition(entry, cluster); });
  if (!table.has_key("partition")) add_partition(cluster, {.name = "main", .flags = PART_FLAG_DEFAULT}, std::nullopt);
  table.for_each_table("reservation", [&](TableReader& entry) { read_reservation(entry, cluster); });
  table.for_each_table("fault", [&](TableReader& entry) { read_fault(entry, cluster); });
  return cluster;
}

}  // namespace

Site read_cluster_file(const fs::path& file) {
  const TomlValue document = load_toml(file);
  ErrorList errors;
  Site site;
  {
    TableReader root(document, errors);
    if (root.has_key("node") || !root.has_key("cluster")) site.clusters.push_back(read_cluster(root, {}));
    const auto inherited_settings = site.clusters.empty() ? ClusterSettings() : site.clusters[0].settings;
    root.for_each_table("cluster", [&](TableReader& entry) {
      auto cluster = read_cluster(entry, inherited_settings);
      if (std::ranges::contains(site.clusters, cluster.name, &Cluster::name)) {
        entry.add_error("name", fmt::format("duplicate cluster name '{}'", cluster.name));
      }
      site.clusters.push_back(std::move(cluster));
    });
    if (site.clusters.empty()) root.add_error("cluster", "define at least one cluster");
    site.has_accounting = root.read_boolean("accounting").value_or(site.clusters.size() > 1);
  }
  errors.throw_if_any();
  return site;
}

}  // namespace mock_slurm
