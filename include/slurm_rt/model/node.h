#pragma once

// Compute nodes as Slurm reports them: state, generic resources and node type.

#include <cstdint>
#include <string>
#include <vector>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

using NodeId = std::uint32_t;  // an index into a cluster's nodes
using NodeIds = std::vector<NodeId>;

struct NodeState {
  enum class Base : std::uint8_t { unknown, down, idle, allocated, error, mixed, future };
  enum Flag : std::uint32_t {
    drain = 1U << 0,
    fail = 1U << 1,
    not_responding = 1U << 2,
    invalid_reg = 1U << 3,
    maintenance = 1U << 4,
    reserved = 1U << 5,
    completing = 1U << 6,
    planned = 1U << 7,
    blocked = 1U << 8,
    cloud = 1U << 9,
    dynamic_norm = 1U << 10,
    dynamic_future = 1U << 11,
    powered_down = 1U << 12,
    powering_up = 1U << 13,
    powering_down = 1U << 14,
    power_down = 1U << 15,
    reboot_requested = 1U << 16,
    reboot_issued = 1U << 17,
  };

  Base base = Base::unknown;
  std::uint32_t flags = 0;

  [[nodiscard]] bool has_any_flag(std::uint32_t flag_mask) const { return (flags & flag_mask) != 0; }
  [[nodiscard]] bool is_dead() const { return base == Base::down || has_any_flag(not_responding); }
  [[nodiscard]] bool is_out_of_service() const { return base == Base::down || has_any_flag(drain | fail); }
  [[nodiscard]] std::string to_string() const;  // "IDLE+DRAIN"

  // Return lower-case names, indexed by the value of Base and by the bit number of Flag.
  static const Strings& get_base_names();
  static const Strings& get_flag_names();
};

// One item of a GRES list: "gpu:a100:4".
struct Gres {
  std::string name;
  std::string type;
  std::uint64_t count = 1;

  static std::vector<Gres> parse_list(std::string_view text);  // throws UsageError
  [[nodiscard]] std::string to_string() const;
};

// A hardware class. Nodes of one type share builds and are compared with each other.
struct NodeType {
  unsigned cpus = 0;  // the number available to jobs
  unsigned sockets = 0;
  unsigned cores = 0;
  std::uint64_t memory_mib = 0;
  std::string gres;
  Strings features;  // the active ones, sorted
  std::string arch;

  // An empty `type` matches every type.
  [[nodiscard]] std::uint64_t get_gres_count(std::string_view name, std::string_view type = "") const;
  bool operator==(const NodeType&) const = default;
};

struct Node {
  std::string name;
  NodeState state;
  std::string reason;            // can remain set after a drain ends, so test `state` first
  std::uint32_t type_index = 0;  // an index into NodeList::node_types
  std::int64_t boot_time = 0;
};

struct NodeList {
  std::vector<Node> nodes;  // sorted by is_host_less()
  std::vector<NodeType> node_types;
  Strings available_features;        // active or not
  std::int64_t controller_time = 0;  // when the controller created the list

  [[nodiscard]] const Node* find_node(std::string_view name) const;
  // Returns the ids of the `names` that exist, in ascending order.
  [[nodiscard]] NodeIds find_node_ids(const Strings& names) const;
};

}  // namespace slurm_rt
