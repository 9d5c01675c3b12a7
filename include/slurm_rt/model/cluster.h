#pragma once

// A cluster's address, and a snapshot of its nodes, partitions and reservations.

#include <compare>

#include "slurm_rt/model/node.h"

namespace slurm_rt {

// Identifies a controller. If both members are empty, it is the one in this machine's slurm.conf.
struct ClusterAddress {
  std::string name;  // as registered in slurmdbd
  std::string slurm_conf;

  auto operator<=>(const ClusterAddress&) const = default;
};

struct Partition {
  std::string name;
  std::string nodes;         // a hostlist; may be empty
  std::string closed_state;  // "DOWN", "DRAIN" or "INACTIVE"; empty if it is up
  bool is_default = false;
  std::uint32_t max_minutes = 0;  // 0 for no limit
  std::uint32_t max_nodes = 0;    // for each job; 0 for no limit
};

struct Reservation {
  std::string name;
  std::string nodes;  // a hostlist; may be empty
  std::string partition;
  std::int64_t start = 0;
  std::int64_t end = 0;
  bool maintenance = false;
  bool overlap = false;
  bool whole_nodes = true;  // false if it reserves only some cores of its nodes
};

// The state of a cluster at one time.
struct ClusterSnapshot : NodeList {
  ClusterAddress address;
  std::string name;
  std::vector<Partition> partitions;
  std::vector<Reservation> reservations;
  std::uint32_t max_step_node_count = 0;  // the widest step that cannot get a healthy node drained; 0 for no limit

  [[nodiscard]] const Partition* find_partition(std::string_view partition_name) const;
  [[nodiscard]] const Reservation* find_reservation(std::string_view reservation_name) const;
  // Returns the ids of the nodes of `hostlist` that exist, in ascending order.
  [[nodiscard]] NodeIds resolve_hostlist(const std::string& hostlist) const;
};

}  // namespace slurm_rt
