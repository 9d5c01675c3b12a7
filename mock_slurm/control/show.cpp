// Formats JSON without nlohmann::json, which would add seconds to the compile time.
#include "control/show.h"

#include "common/names.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/json_string.h"

namespace mock_slurm {
namespace {

// Returns a JSON array or object with one item on each line. `brackets` is "[]" or "{}"; `depth` is its indentation.
std::string format_json_items(const Strings& items, std::string_view brackets, std::size_t depth) {
  if (items.empty()) return std::string(brackets);
  const auto line_start = "\n" + std::string(depth, ' ');
  return brackets[0] + line_start + " " + join(items, "," + line_start + " ") + line_start + brackets[1];
}

std::string format_member(const std::string& key, const std::string& value) {
  return format_json_string(key) + ": " + format_json_string(value);
}

std::string format_member(const std::string& key, std::uint64_t value) {
  return format_json_string(key) + ": " + std::to_string(value);
}

}  // namespace

std::string load_as_json(Connection& controller, const std::string& subject) {
  Strings items;
  const auto add_object = [&](const Strings& members) { items.push_back(format_json_items(members, "{}", 1)); };
  if (subject == "jobs") {
    for (const auto& job : controller.call<std::vector<JobInfo>>("load_jobs", std::uint32_t{NO_VAL})) {
      add_object({format_member("account", job.account), format_member("id", job.id), format_member("name", job.name),
                  format_member("nodes", job.nodes), format_member("partition", job.partition),
                  format_member("qos", job.qos), format_member("required", job.required_nodes),
                  format_member("reservation", job.reservation), format_member("restarts", job.restart_count),
                  format_member("state", format_job_state(job.state)), format_member("uid", job.uid),
                  format_member("wait_status", job.exit_code)});
    }
  } else if (subject == "nodes") {
    const NodeQuery query{.show_flags = SHOW_ALL | SHOW_MIXED | SHOW_FUTURE};
    for (const auto& node : controller.call<std::vector<NodeInfo>>("load_nodes", query)) {
      if (node.name.empty()) continue;
      add_object({format_member("comment", node.comment), format_member("name", node.name),
                  format_member("reason", node.reason), format_member("state", format_node_state(node.state))});
    }
  } else if (subject == "reservations") {
    for (const auto& reservation : controller.call<std::vector<ReservationInfo>>("load_reservations")) {
      add_object({format_member("name", reservation.name), format_member("nodes", reservation.nodes),
                  format_member("users", reservation.users)});
    }
  } else if (subject == "requests") {
    for (const auto& [name, count] : controller.call<std::map<std::string, std::uint64_t>>("count_requests")) {
      items.push_back(format_member(name, count));
    }
    return format_json_items(items, "{}", 0);
  } else {
    throw UsageError("cannot show '{}'; {}", subject,
                     format_suggestion(subject, {"jobs", "nodes", "reservations", "requests"}));
  }
  return format_json_items(items, "[]", 0);
}

}  // namespace mock_slurm
