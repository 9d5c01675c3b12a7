#include "slurm_rt/plan/names.h"

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/model/constraint.h"

namespace slurm_rt {
namespace {

using NameCollector = void (*)(const ClusterSnapshot& cluster, Strings& names);

void collect_partitions(const ClusterSnapshot& cluster, Strings& names) {
  for (const Partition& partition : cluster.partitions) names.push_back(partition.name);
}

void collect_reservations(const ClusterSnapshot& cluster, Strings& names) {
  for (const Reservation& reservation : cluster.reservations) names.push_back(reservation.name);
}

void collect_nodes(const ClusterSnapshot& cluster, Strings& names) {
  for (const Node& node : cluster.nodes) names.push_back(node.name);
}

void collect_features(const ClusterSnapshot& cluster, Strings& names) {
  for (const std::string& feature : cluster.available_features) names.push_back(feature);
}

void collect_gres(const ClusterSnapshot& cluster, Strings& names) {
  names.emplace_back("gpu");  // a suite may request GPUs on a site that has none
  for (const NodeType& node_type : cluster.node_types) {
    for (const Gres& gres : Gres::parse_list(node_type.gres)) names.push_back(gres.name);
  }
}

}  // namespace

void validate_names(const JobOptions& options, const std::vector<const ClusterSnapshot*>& clusters) {
  const auto validate_option = [&](std::string_view option, std::string_view noun, const Strings& names,
                                   NameCollector collect_names) {
    if (names.empty()) return;
    Strings known_names;
    for (const ClusterSnapshot* cluster : clusters) collect_names(*cluster, known_names);
    std::ranges::sort(known_names);
    known_names.erase(std::ranges::unique(known_names).begin(), known_names.end());
    for (const std::string& name : names) {
      if (!std::ranges::binary_search(known_names, name))
        throw UsageError("--{}: unknown {} '{}'; {}", option, noun, name, format_suggestion(name, known_names));
    }
  };
  validate_option("partition", "partition", split(options.get_text("partition"), ","), collect_partitions);
  validate_option("reservation", "reservation", split(options.get_text("reservation"), ","), collect_reservations);
  for (const std::string& hostlist : options.nodelists)
    validate_option("nodelist", "node", expand_hostlist(hostlist), collect_nodes);
  for (const std::string& hostlist : options.excludes)
    validate_option("exclude", "node", expand_hostlist(hostlist), collect_nodes);
  for (const std::string& constraint : options.constraints)
    validate_option("constraint", "feature", Constraint(constraint).get_features(), collect_features);
  for (const Gres& gres : Gres::parse_list(options.get_text("gres")))
    validate_option("gres", "GRES", {gres.name}, collect_gres);
}

void validate_target(const ClusterTarget& target, const JobOptions& command_line,
                     const std::vector<const ClusterSnapshot*>& clusters) {
  JobOptions options = command_line;
  options.values.erase("partition");  // it may name a site partition, whose Slurm partition is in `access`
  validate_names(options, clusters);
  for (const SitePartition& partition : target.partitions) {
    if (partition.origin.empty()) {
      validate_names(partition.access, clusters);
    } else {
      with_error_location(partition.origin, [&] { validate_names(partition.access, clusters); });
    }
  }
}

void validate_overrides(const Variant& variant, const std::vector<const ClusterSnapshot*>& clusters) {
  for (const OverrideSelectors& targets : variant.override_selectors) {
    Strings partitions;
    Strings features;
    std::size_t cluster_count = 0;
    for (const ClusterSnapshot* cluster : clusters) {
      if (!targets.clusters.empty() && !contains(targets.clusters, to_lower(cluster->name))) continue;
      ++cluster_count;
      collect_partitions(*cluster, partitions);
      collect_features(*cluster, features);
    }
    if (cluster_count < targets.clusters.size()) continue;  // the names may belong to a cluster outside this run
    const auto validate_condition = [&](std::string_view noun, const Strings& names, const Strings& known_names) {
      for (const std::string& name : names) {
        if (contains(known_names, name)) continue;
        throw UsageError(
            "{}: when: unknown {} '{}'; {} (if it is for other nodes, add optional = true to the override)",
            targets.origin, noun, sanitize_text(name), format_suggestion(name, known_names));
      }
    };
    validate_condition("partition", targets.partitions, partitions);
    validate_condition("feature", targets.features, features);
  }
}

}  // namespace slurm_rt
