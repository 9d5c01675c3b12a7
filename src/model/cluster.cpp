#include "slurm_rt/model/cluster.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt {
namespace {

template <class Item>
const Item* find_by_name(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found != items.end() ? &*found : nullptr;
}

}  // namespace

const Partition* ClusterSnapshot::find_partition(std::string_view partition_name) const {
  return find_by_name(partitions, partition_name);
}

const Reservation* ClusterSnapshot::find_reservation(std::string_view reservation_name) const {
  return find_by_name(reservations, reservation_name);
}

NodeIds ClusterSnapshot::resolve_hostlist(const std::string& hostlist) const {
  return hostlist.empty() ? NodeIds() : find_node_ids(expand_hostlist(hostlist));
}

}  // namespace slurm_rt
