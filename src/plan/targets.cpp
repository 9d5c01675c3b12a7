#include "slurm_rt/plan/targets.h"

#include <algorithm>

namespace slurm_rt {
namespace {

// Applies -p. Each of `requested_names` may be the name of a site partition, or a Slurm partition in its `access`.
std::vector<SitePartition> filter_site_partitions(const std::vector<SitePartition>& partitions,
                                                  const Strings& requested_names) {
  if (requested_names.empty()) return partitions;
  std::vector<SitePartition> selected;
  Strings unmatched_names = requested_names;
  for (SitePartition partition : partitions) {
    Strings slurm_names = split(partition.access.get_text("partition"), ",");
    std::erase_if(slurm_names, [&](const std::string& name) { return !contains(requested_names, name); });
    if (slurm_names.empty() && !contains(requested_names, partition.name)) continue;
    if (!slurm_names.empty()) partition.access.set_option("partition", join(slurm_names, ","));
    std::erase_if(unmatched_names,
                  [&](const std::string& name) { return name == partition.name || contains(slurm_names, name); });
    selected.push_back(std::move(partition));
  }
  if (unmatched_names.empty()) return selected;

  // A partition that is not in the site file gets the settings that all site partitions have in common.
  const SitePartition& first = partitions.front();
  SitePartition common{
      .clusters = first.clusters, .slurm_conf = first.slurm_conf, .access = first.access, .clean_env = first.clean_env};
  for (const SitePartition& partition : partitions) {
    common.access.intersect_with(partition.access);
    if (partition.clusters != common.clusters) common.clusters.clear();
    if (partition.slurm_conf != common.slurm_conf) common.slurm_conf.clear();
  }
  common.access.set_option("partition", join(unmatched_names, ","));
  selected.push_back(std::move(common));
  return selected;
}

void add_partition(std::vector<ClusterTarget>& targets, const ClusterAddress& address, const SitePartition& partition) {
  const auto target = std::ranges::find(targets, address, &ClusterTarget::address);
  if (target != targets.end()) {
    target->partitions.push_back(partition);
  } else {
    targets.push_back({.address = address, .partitions = {partition}});
  }
}

bool has_slurm_conf(const SitePartition& partition) {
  return !partition.slurm_conf.empty();
}

}  // namespace

std::vector<ClusterTarget> choose_targets(const Site& site, const JobOptions& command_line,
                                          const std::function<Strings()>& load_registered_clusters) {
  const Strings requested_partitions = split(command_line.get_text("partition"), ",");
  const std::vector<SitePartition> partitions = filter_site_partitions(
      site.partitions.empty() ? std::vector<SitePartition>(1) : site.partitions, requested_partitions);
  const auto expand_all = [&](const Strings& names) {
    return contains(names, "all") ? load_registered_clusters() : names;
  };

  const Strings cluster_option = split(command_line.get_text("clusters"), ",");
  // A site that names slurm.conf files has no slurmdbd to query, so "all" means the clusters of its site file.
  const bool uses_site_clusters =
      (cluster_option.empty() || contains(cluster_option, "all")) && std::ranges::any_of(partitions, has_slurm_conf);
  const Strings requested_clusters = uses_site_clusters ? Strings() : expand_all(cluster_option);

  std::vector<ClusterTarget> targets;
  for (const SitePartition& partition : partitions) {
    Strings names = expand_all(partition.clusters);
    if (names.empty())
      names = requested_clusters.empty() || has_slurm_conf(partition) ? Strings{""} : requested_clusters;
    for (const std::string& name : names) {
      if (requested_clusters.empty() || contains(requested_clusters, name))
        add_partition(targets, {.name = name, .slurm_conf = partition.slurm_conf}, partition);
    }
  }
  for (const std::string& name : requested_clusters) {
    if (std::ranges::any_of(targets, [&](const ClusterTarget& target) { return target.address.name == name; }))
      continue;
    SitePartition default_partition;
    if (!requested_partitions.empty())
      default_partition.access.set_option("partition", command_line.get_text("partition"));
    add_partition(targets, {.name = name}, default_partition);
  }
  return targets;
}

JobOptions merge_job_options(const SitePartition& partition, const JobOptions& test_options,
                             const JobOptions& command_line) {
  JobOptions options = partition.access;
  options.merge_from(test_options);
  options.merge_from(command_line);
  options.values.erase("clusters");
  if (command_line.has_option("partition")) {  // choose_targets() has resolved -p into `access`
    options.values.erase("partition");
    if (partition.access.has_option("partition"))
      options.set_option("partition", partition.access.get_text("partition"));
  }
  return options;
}

}  // namespace slurm_rt
