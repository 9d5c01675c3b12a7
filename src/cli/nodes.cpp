// `slurm-rt nodes`.

#include <future>

#include "commands.h"
#include "shared_options.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/plan/names.h"
#include "slurm_rt/plan/selection.h"
#include "slurm_rt/report/json.h"
#include "slurm_rt/report/terminal_style.h"
#include "slurm_rt/slurm/libslurm_controller.h"

namespace slurm_rt {
namespace {

struct NodesArguments {
  StateFilter states{"idle"};
  JobOptions options;
  bool explain = false;
  bool json = false;
  bool wake = false;
};

struct NodeRow {
  const ClusterSnapshot* cluster;
  const Node* node;
  bool is_selected;
  std::string reason;  // why it is not selected, or else why it cannot run a job
};

std::vector<ClusterSnapshot> load_snapshots(const std::vector<ClusterTarget>& targets, const std::string& mock_file) {
  std::vector<std::future<ClusterSnapshot>> futures;
  futures.reserve(targets.size());
  for (const auto& target : targets) {
    futures.push_back(
        std::async(std::launch::async, [&] { return LibslurmController(target.address, mock_file).load_snapshot(); }));
  }
  std::vector<ClusterSnapshot> snapshots;
  snapshots.reserve(futures.size());
  for (auto& future : futures) snapshots.push_back(future.get());
  return snapshots;
}

void add_node_rows(const NodesArguments& arguments, const ClusterTarget& target, const ClusterSnapshot& cluster,
                   std::vector<NodeRow>& rows) {
  NodeSelection selection;
  for (const auto& partition : target.partitions) {
    merge_selection(selection, select_nodes(cluster, merge_job_options(partition, {}, arguments.options),
                                            arguments.states, arguments.wake));
  }
  const std::size_t first_row_index = rows.size();
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    rows.push_back({.cluster = &cluster,
                    .node = &cluster.nodes[id],
                    .is_selected = false,
                    .reason = selection.exclusion_reasons[id]});
  }
  for (const auto& node : selection.nodes) {
    rows[first_row_index + node.id] = {
        .cluster = &cluster, .node = &cluster.nodes[node.id], .is_selected = true, .reason = node.unavailable_reason};
  }
}

std::string format_nodes_json(const std::vector<NodeRow>& rows, const std::string& hostlist, bool explain) {
  Strings items;
  for (const auto& [cluster, node, is_selected, reason] : rows) {
    if (!is_selected && !explain) continue;
    items.push_back(fmt::format(R"({{"name": {}, "cluster": {}, "state": "{}", "selected": {}, "reason": {}}})",
                                format_json_string(node->name), format_json_string(cluster->name),
                                node->state.to_string(), is_selected, format_json_string_or_null(reason)));
  }
  return fmt::format("{{\"hostlist\": {}, \"nodes\": [\n{}]}}\n", format_json_string(hostlist), join(items, ",\n"));
}

std::string format_nodes_explanation(const std::vector<NodeRow>& rows, bool has_multiple_clusters) {
  std::map<std::tuple<bool, std::string, std::string>, Strings> groups;
  for (const auto& row : rows) groups[{!row.is_selected, row.cluster->name, row.reason}].push_back(row.node->name);
  std::vector<Strings> table;
  for (const auto& [key, names] : groups) {
    const auto& [is_excluded, cluster, reason] = key;
    table.push_back({is_excluded ? "not selected" : "selected", std::to_string(names.size()),
                     (has_multiple_clusters ? cluster + ":" : "") + compress_hosts(names),
                     is_excluded || reason.empty() ? reason : "cannot run a job: " + reason});
  }
  return format_table(table);
}

int print_nodes(const NodesArguments& arguments, const GlobalOptions& global) {
  const auto targets =
      resolve_cluster_targets(load_site(find_site_file(global.config)), arguments.options, global.get_mock_file());
  const auto snapshots = load_snapshots(targets, global.get_mock_file());
  std::vector<const ClusterSnapshot*> clusters;
  clusters.reserve(snapshots.size());
  for (const auto& snapshot : snapshots) clusters.push_back(&snapshot);
  std::vector<NodeRow> rows;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    validate_target(targets[i], arguments.options, clusters);
    add_node_rows(arguments, targets[i], snapshots[i], rows);
  }
  Strings selected_names;
  for (const auto& row : rows) {
    if (row.is_selected) selected_names.push_back(row.node->name);
  }
  if (arguments.json) {
    print_output(format_nodes_json(rows, compress_hosts(selected_names), arguments.explain));
  } else if (arguments.explain) {
    print_output(format_nodes_explanation(rows, targets.size() > 1));
  } else if (selected_names.empty()) {
    print_diagnostic("no node is selected; --explain shows the reasons");
  } else {
    print_output(compress_hosts(selected_names) + "\n");
  }
  return std::to_underlying(selected_names.empty() ? ExitStatus::untested : ExitStatus::passed);
}

}  // namespace

void declare_nodes(CommandLine& program) {
  auto command = program.add_command(
      "nodes", "Print the nodes that a selection gives, as one hostlist",
      "  slurm-rt nodes --state avail -C gpu\n  slurm-rt nodes --explain        why each node is selected or not\n");
  const auto arguments = std::make_shared<NodesArguments>();
  command.add_option(
      "--state", "STATES", [&states = arguments->states](const std::string& text) { states = StateFilter(text); },
      "idle (the default), avail, all, or names such as 'idle+drain|mixed'");
  declare_selection_options(command, arguments->options);
  command.add_flag("--wake", arguments->wake, "Count powered-off nodes as able to run a job");
  command.add_flag("--explain", arguments->explain, "Show why each node is selected or not");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.set_action([arguments](const GlobalOptions& global) { return print_nodes(*arguments, global); });
}

}  // namespace slurm_rt
