#include "slurm_rt/model/node.h"

#include <algorithm>
#include <utility>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/units.h"

namespace slurm_rt {

const Strings& NodeState::get_base_names() {
  static const Strings names = {"unknown", "down", "idle", "allocated", "error", "mixed", "future"};
  return names;
}

const Strings& NodeState::get_flag_names() {
  static const Strings names = {
      "drain",        "fail",        "not_responding", "invalid_reg", "maintenance",      "reserved",
      "completing",   "planned",     "blocked",        "cloud",       "dynamic_norm",     "dynamic_future",
      "powered_down", "powering_up", "powering_down",  "power_down",  "reboot_requested", "reboot_issued"};
  return names;
}

std::string NodeState::to_string() const {
  std::string result = get_base_names().at(std::to_underlying(base));
  for (std::size_t bit = 0; bit < get_flag_names().size(); ++bit) {
    if (has_any_flag(1U << bit)) result += "+" + get_flag_names()[bit];
  }
  return to_upper(result);
}

std::vector<Gres> Gres::parse_list(std::string_view text) {
  std::vector<Gres> list;
  for (const auto& item : split(text, ",")) {
    Strings fields = split(item, ":");
    std::erase(fields, "no_consume");
    Gres gres;
    // The last field is a count if it is digits and an optional unit. A type can also start with a digit, as in
    // gpu:1g.5gb.
    if (fields.size() > 1 && fields.back().find_first_not_of("0123456789") >= fields.back().size() - 1 &&
        std::isdigit(static_cast<unsigned char>(fields.back()[0])) != 0) {
      gres.count = parse_bytes(fields.back());
      fields.pop_back();
    }
    if (fields.empty() || fields.size() > 2) throw UsageError("'{}' is not NAME[:TYPE][:COUNT], such as gpu:2", item);
    gres.name = fields[0];
    if (fields.size() == 2) gres.type = fields[1];
    list.push_back(gres);
  }
  return list;
}

std::string Gres::to_string() const {
  return type.empty() ? fmt::format("{}:{}", name, count) : fmt::format("{}:{}:{}", name, type, count);
}

std::uint64_t NodeType::get_gres_count(std::string_view name, std::string_view type) const {
  std::uint64_t count = 0;
  for (const auto& item : Gres::parse_list(gres)) {
    if (item.name == name && (type.empty() || item.type == type)) count += item.count;
  }
  return count;
}

const Node* NodeList::find_node(std::string_view name) const {
  const auto found = std::ranges::lower_bound(nodes, name, is_host_less, &Node::name);
  return found != nodes.end() && found->name == name ? &*found : nullptr;
}

NodeIds NodeList::find_node_ids(const Strings& names) const {
  NodeIds ids;
  for (const auto& name : names) {
    const NodeId next_id = ids.empty() ? 0 : ids.back() + 1;  // `names` is usually sorted, so try the next node first
    const Node* node = next_id < nodes.size() && nodes[next_id].name == name ? &nodes[next_id] : find_node(name);
    if (node != nullptr) ids.push_back(node - nodes.data());
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace slurm_rt
