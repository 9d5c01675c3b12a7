#include "job_reader.h"

#include <algorithm>

#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/config/common_fields.h"
#include "slurm_rt/model/job_size.h"
#include "slurm_rt/model/state_filter.h"

namespace slurm_rt {
namespace {

std::string read_pin_nodes(TableReader& reader) {
  const TomlValue* value = reader.take_value("pin_nodes");
  if (value == nullptr) return "";
  const bool is_list = value->type == TomlValue::Type::list;
  if (is_list && value->items.empty()) reader.add_error("pin_nodes", "'pin_nodes' is empty; name nodes or remove it");
  Strings hostlists;
  const auto add_hostlist = [&](const std::string& text) {
    hostlist_contains(text, "");  // throws UsageError for a malformed hostlist
    hostlists.push_back(text);
  };
  if (is_list) {
    reader.for_each_string("pin_nodes", add_hostlist);
  } else {
    reader.visit_string(*value, add_hostlist);
  }
  return join(hostlists, ",");
}

// Throws UsageError for a job that no cluster could run.
void check_job_size(const JobRequirements& job) {
  const std::int64_t min_node_count =
      std::max<std::int64_t>(get_requested_node_count(job.options).value_or(1), job.min_nodes);
  if (min_node_count == 1) return;
  const std::size_t max_node_count = job.pin_nodes.empty() ? kMaxHosts : expand_hostlist(job.pin_nodes).size();
  if (static_cast<std::size_t>(min_node_count) > max_node_count) {
    throw UsageError("the job needs {} nodes, and {} {}", min_node_count,
                     job.pin_nodes.empty() ? "the limit is" : "'pin_nodes' names", max_node_count);
  }
}

}  // namespace

JobRequirements read_job(TableReader& reader) {
  JobRequirements job;
  read_job_options(reader, "options", job.options);
  if (job.options.has_option("clusters")) {
    reader.add_error("options",
                     "a test cannot choose its cluster; use -M, the site file, or requires = { cluster = ... }");
  }
  for (const auto& [key, option] : KeyValuePairs{{"nodes", "nodes"},
                                                 {"tasks", "ntasks"},
                                                 {"tasks_per_node", "ntasks-per-node"},
                                                 {"cpus_per_task", "cpus-per-task"},
                                                 {"gpus_per_node", "gpus-per-node"},
                                                 {"constraint", "constraint"}}) {
    if (const TomlValue* value = reader.take_value(key)) {
      reader.visit_scalar(*value, [&](const std::string& text) { job.options.set_option(option, text); });
    }
  }
  if (reader.read_boolean("exclusive").value_or(false)) job.options.set_option("exclusive", "");
  job.pin_nodes = read_pin_nodes(reader);
  job.flexible =
      reader.read_parsed("flexible", [](const std::string& text) { return StateFilter(text).get_text(); }).value_or("");
  job.min_nodes = reader.read_integer("min_nodes", 1, kMaxHosts).value_or(1);
  if (reader.has_key("min_nodes") && !reader.has_key("flexible"))
    reader.add_error("min_nodes", "'min_nodes' needs 'flexible'");
  if (reader.has_key("flexible") && (job.options.has_option("nodes") || job.options.has_option("ntasks"))) {
    reader.add_error("flexible", "a flexible test takes as many nodes as it finds; remove 'nodes' and 'tasks'");
  }
  reader.get_errors().catch_errors(reader.get_table(), [&] { check_job_size(job); });
  return job;
}

}  // namespace slurm_rt
