// The JSON of the state files and the status file. No key may change.

#include <algorithm>

#include "slurm_rt/base/error.h"
#include "slurm_rt/service/daemon/service_status.h"
#include "slurm_rt/service/protocol/json_fields.h"

namespace slurm_rt::service {

template <>
constexpr auto kFields<NodeTestHistory> =
    std::tuple(Field("tried", &NodeTestHistory::attempted_at), Field("tested", &NodeTestHistory::tested_at),
               Field("failed", &NodeTestHistory::failed_at), Field("setbacks", &NodeTestHistory::unsuccessful_count),
               Field("exempt", &NodeTestHistory::is_exempt));
template <>
constexpr auto kFields<NodeDrainHistory> = std::tuple(
    Field("out", &NodeDrainHistory::is_out_of_service), Field("held", &NodeDrainHistory::is_held),
    Field("back", &NodeDrainHistory::externally_returned_at), Field("drained", &NodeDrainHistory::drained_at),
    Field("retested", &NodeDrainHistory::retested_at), Field("failed_returns", &NodeDrainHistory::failed_return_count),
    Field("returns", &NodeDrainHistory::return_times));
template <>
constexpr auto kFields<NodeChange> = std::tuple(Field("node", &NodeChange::node), Field("change", &NodeChange::kind),
                                                Field("reason", &NodeChange::reason));
template <>
constexpr auto kFields<ClusterServiceState> = std::tuple(
    Field("cluster", &ClusterServiceState::cluster_name), Field("address", &ClusterServiceState::address),
    Field("suites", &ClusterServiceState::test_histories), Field("dockets", &ClusterServiceState::drain_histories),
    Field("alerts", &ClusterServiceState::alerts), Field("drains", &ClusterServiceState::drain_count),
    Field("returns", &ClusterServiceState::return_count), Field("has_jobs", &ClusterServiceState::may_have_jobs),
    Field("reserved", &ClusterServiceState::may_have_reservation),
    Field("quarantine", &ClusterServiceState::return_batch), Field("changes", &ClusterServiceState::return_changes));
template <>
constexpr auto kFields<DrainedNodeStatus> =
    std::tuple(Field("node", &DrainedNodeStatus::node), Field("reason", &DrainedNodeStatus::reason),
               Field("held", &DrainedNodeStatus::is_held), Field("retest", &DrainedNodeStatus::retest_at));
template <>
constexpr auto kFields<SuiteGroupStatus> = std::tuple(
    Field("name", &SuiteGroupStatus::name), Field("every", &SuiteGroupStatus::interval),
    Field("oldest", &SuiteGroupStatus::oldest_tested_at), Field("fresh", &SuiteGroupStatus::fresh_count),
    Field("stale", &SuiteGroupStatus::stale_count), Field("exempt", &SuiteGroupStatus::exempt_count),
    Field("failing", &SuiteGroupStatus::failing_count), Field("failing_nodes", &SuiteGroupStatus::failing_hostlist));
template <>
constexpr auto kFields<ClusterStatus> =
    std::tuple(Field("name", &ClusterStatus::name), Field("activity", &ClusterStatus::activity),
               Field("looked", &ClusterStatus::snapshot_at), Field("cycles", &ClusterStatus::cycle_count),
               Field("drains", &ClusterStatus::drain_count), Field("returns", &ClusterStatus::return_count),
               Field("nodes", &ClusterStatus::node_count), Field("testing", &ClusterStatus::testing_count),
               Field("suites", &ClusterStatus::suite_groups), Field("drained", &ClusterStatus::drained_nodes),
               Field("alerts", &ClusterStatus::alerts));
template <>
constexpr auto kFields<ServiceStatus> =
    std::tuple(Field("running", &ServiceStatus::is_running), Field("mock", &ServiceStatus::is_mock),
               Field("report_only", &ServiceStatus::is_report_only), Field("pid", &ServiceStatus::pid),
               Field("updated", &ServiceStatus::updated_at), Field("refused_config", &ServiceStatus::reload_error),
               Field("clusters", &ServiceStatus::clusters));

// The nodes of a run mostly have equal histories, so each distinct history is stored once, with its nodes.
template <>
Json encode_json(const TestHistoryByNode& value) {
  std::map<NodeTestHistory, Strings> nodes_by_history;
  for (const auto& [node, history] : value) nodes_by_history[history].push_back(node);
  Json json = Json::array();
  for (auto& [history, nodes] : nodes_by_history) {
    std::ranges::sort(nodes);
    json.push_back(encode_json(history));
    json.back()["nodes"] = encode_json(nodes);
  }
  return json;
}

template <>
void decode_json(const Json& json, TestHistoryByNode& value) {
  for (const Json& group : json) {
    NodeTestHistory history;
    decode_json(group, history);
    for (const Json& node : group.at("nodes")) value[node.get<std::string>()] = history;
  }
}

template <>
Json encode_json(const NodeChange::Kind& value) {
  return std::string(to_string(value));
}

// An unknown name is read as `undrained_for_retest`, so that crash recovery drains the node.
template <>
void decode_json(const Json& json, NodeChange::Kind& value) {
  value = NodeChange::Kind::undrained_for_retest;
  for (int index = 0; index <= std::to_underlying(NodeChange::Kind::failed); ++index) {
    const auto kind = static_cast<NodeChange::Kind>(index);
    if (json == encode_json(kind)) value = kind;
  }
}

namespace {

constexpr int kFormatVersion = 1;

template <class Type>
std::string encode_file(const Type& value) {
  Json json = encode_json(value);
  json["format"] = kFormatVersion;
  return format_json_line(json);
}

template <class Type>
Type decode_file(std::string_view text, const std::string& file) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != kFormatVersion) {
      throw UsageError("{} is of format {}, and this slurm-rt reads {}; use the release that wrote it", file,
                       json.at("format").dump(), kFormatVersion);
    }
    Type value;
    decode_json(json, value);
    return value;
  } catch (const Json::exception& error) {
    throw UsageError("{} is damaged ({}); move it away, and clean up any reservation slurm-rt-service-* manually", file,
                     sanitize_text(error.what(), 200));
  }
}

}  // namespace

std::string encode_cluster_state(const ClusterServiceState& state) {
  return encode_file(state);
}

ClusterServiceState decode_cluster_state(std::string_view text, const std::string& file) {
  return decode_file<ClusterServiceState>(text, file);
}

std::string encode_status(const ServiceStatus& status) {
  return encode_file(status);
}

ServiceStatus decode_status(std::string_view text, const std::string& file) {
  return decode_file<ServiceStatus>(text, file);
}

}  // namespace slurm_rt::service
