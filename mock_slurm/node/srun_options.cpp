// Parses srun's options, and distributes a step's tasks over its nodes.
#include <getopt.h>

#include <set>

#include "common/connection.h"
#include "node/srun.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"

namespace mock_slurm {
namespace {

constexpr int kIgnoredOption = 1;
constexpr int kTasksPerNodeOption = 2;

std::vector<option> make_long_options() {
  std::vector<option> options = {
      {"chdir", required_argument, nullptr, 'D'},
      {"cpus-per-task", required_argument, nullptr, 'c'},
      {"error", required_argument, nullptr, 'e'},
      {"exclude", required_argument, nullptr, 'x'},
      {"input", required_argument, nullptr, 'i'},
      {"job-name", required_argument, nullptr, 'J'},
      {"kill-on-bad-exit", optional_argument, nullptr, 'K'},
      {"label", no_argument, nullptr, 'l'},
      {"no-kill", optional_argument, nullptr, 'k'},
      {"nodelist", required_argument, nullptr, 'w'},
      {"nodes", required_argument, nullptr, 'N'},
      {"ntasks", required_argument, nullptr, 'n'},
      {"ntasks-per-node", required_argument, nullptr, kTasksPerNodeOption},
      {"output", required_argument, nullptr, 'o'},
      {"overcommit", no_argument, nullptr, 'O'},
      {"relative", required_argument, nullptr, 'r'},
  };
  // Static, because `options` points into the strings.
  static const Strings kIgnoredWithValue = split(
      "cpu-bind distribution export gpu-bind gpus gpus-per-node gpus-per-task gres hint jobid mem mem-bind mem-per-cpu "
      "mpi ntasks-per-core ntasks-per-socket open-mode threads-per-core time wait",
      " ");
  for (const auto& name : kIgnoredWithValue) {
    options.push_back({name.c_str(), required_argument, nullptr, kIgnoredOption});
  }
  for (const char* name : {"exact", "exclusive", "immediate", "overlap", "oversubscribe", "propagate", "quiet",
                           "unbuffered", "verbose", "whole"}) {
    options.push_back({name, optional_argument, nullptr, kIgnoredOption});
  }
  options.push_back({});
  return options;
}

int parse_count(std::string_view text) {
  const auto count = parse_integer(text.substr(0, text.find('-')));
  if (!count || *count < 0 || *count > 1'000'000) throw UsageError("Invalid numeric value \"{}\"", text);
  return static_cast<int>(*count);
}

int get_inherited_count(const char* name) {
  return get_variable(name).empty() ? 0 : parse_count(get_variable(name));
}

std::set<std::string> parse_host_set(const std::string& hostlist) {
  const auto hosts = hostlist.empty() ? Strings() : expand_hostlist(hostlist);
  return {hosts.begin(), hosts.end()};
}

// Selects the required nodes first, or all nodes if none is required.
std::vector<TaskPlacement> select_step_nodes(const SrunOptions& options, const StepAllocation& allocation) {
  const auto required = parse_host_set(options.required_nodes);
  const auto excluded = parse_host_set(options.excluded_nodes);
  std::vector<TaskPlacement> selected;
  std::vector<TaskPlacement> others;
  for (std::size_t index = options.first_node_index; index < allocation.nodes.size(); ++index) {
    const StepNode& node = allocation.nodes[index];
    if (excluded.contains(node.traits.name)) continue;
    auto& group = required.empty() || required.contains(node.traits.name) ? selected : others;
    group.push_back({.node = &node});
  }
  const std::size_t count = options.node_count > 0 ? options.node_count : selected.size();
  const bool has_required = selected.size() >= required.size();
  selected.insert(selected.end(), others.begin(), others.end());
  if (!has_required || count == 0 || count > selected.size()) {
    throw UsageError("Unable to create step: Requested node configuration is not available");
  }
  selected.resize(count);
  return selected;
}

}  // namespace

SrunOptions parse_srun_options(int argc, char** argv) {
  SrunOptions options;
  constexpr const char* kShortOptions = "+c:D:e:G:i:I::J:k::K::lm:n:N:o:OQr:st:uvw:W:x:";
  const auto long_options = make_long_options();
  while (true) {
    const int key = getopt_long(argc, argv, kShortOptions, long_options.data(), nullptr);
    if (key < 0) break;
    const std::string value = optarg != nullptr ? optarg : "";
    switch (key) {
        // clang-format off
      case 'c': options.cpus_per_task = parse_count(value); break;
      case 'D': options.start_directory = value; break;
      case 'e': options.stderr_pattern = value; break;
      case 'i': options.input = value; break;
      case 'J': options.name = value; break;
      case 'k': options.no_kill = value != "off"; break;
      case 'K': options.kill_on_bad_exit = value != "0"; break;
      case 'l': options.label = true; break;
      case 'n': options.task_count = parse_count(value); break;
      case 'N': options.node_count = parse_count(value); break;
      case 'o': options.stdout_pattern = value; break;
      case 'O': options.overcommit = true; break;
      case 'r': options.first_node_index = parse_count(value); break;
      case 'w': options.required_nodes = value; break;
      case 'x': options.excluded_nodes = value; break;
      case kTasksPerNodeOption: options.tasks_per_node = parse_count(value); break;
      case '?': throw UsageError("the mock's srun does not support that option");
      default: break;
        // clang-format on
    }
  }
  options.command.assign(argv + optind, argv + argc);
  if (options.command.empty()) throw UsageError("No command given to execute.");
  if (options.name.empty()) options.name = fs::path(options.command[0]).filename();
  if (options.stderr_pattern.empty()) options.stderr_pattern = options.stdout_pattern;
  if (options.task_count == 0) options.task_count = get_inherited_count("SLURM_NTASKS");
  if (options.tasks_per_node == 0) options.tasks_per_node = get_inherited_count("SLURM_NTASKS_PER_NODE");
  return options;
}

std::vector<TaskPlacement> place_tasks(const SrunOptions& options, const StepAllocation& allocation) {
  auto placements = select_step_nodes(options, allocation);
  const int default_count = static_cast<int>(placements.size()) * std::max(options.tasks_per_node, 1);
  int unplaced_count = options.task_count > 0 ? options.task_count : default_count;
  if (unplaced_count < std::ssize(placements)) placements.resize(unplaced_count);
  // Round-robin over the nodes that have free CPUs and are below `tasks_per_node`.
  while (unplaced_count > 0) {
    const int previous_count = unplaced_count;
    for (auto& [node, task_count] : placements) {
      const bool has_cpus = options.overcommit || (task_count + 1) * std::max(options.cpus_per_task, 1) <= node->cpus;
      const bool is_at_limit = options.tasks_per_node > 0 && task_count == options.tasks_per_node;
      if (unplaced_count == 0 || !has_cpus || is_at_limit) continue;
      ++task_count;
      --unplaced_count;
    }
    if (unplaced_count == previous_count) {
      throw UsageError("Unable to create step: More processors requested than permitted");
    }
  }
  return placements;
}

std::string compress_counts(const std::vector<int>& counts) {
  Strings runs;
  for (std::size_t first = 0, end = 0; first < counts.size(); first = end) {
    while (end < counts.size() && counts[end] == counts[first]) ++end;
    runs.push_back(std::to_string(counts[first]) + (end - first > 1 ? fmt::format("(x{})", end - first) : ""));
  }
  return join(runs, ",");
}

}  // namespace mock_slurm
