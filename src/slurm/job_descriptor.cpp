#include "job_descriptor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace slurm_rt::api {
namespace {

template <class Field>
void set_number(Field& field, const JobOptions& options, std::string_view name) {
  if (const auto value = options.get_number(name)) field = static_cast<Field>(*value);
}

// Appends each item of the option `name` to `list`, as a TRES with the prefix `gres`.
void append_tres(Strings& list, const JobOptions& options, std::string_view name, std::string_view gres) {
  for (const auto& item : split(options.get_text(name), ",")) {
    list.push_back(fmt::format("{}{}{}", release::kGresPrefix, gres, item));
  }
}

std::string format_gpu_tres(const JobOptions& options, std::string_view name) {
  Strings list;
  append_tres(list, options, name, "gpu:");
  return join(list, ",");
}

}  // namespace

JobDescriptor::JobDescriptor(const JobRequest& request) {
  release::init_job_descriptor(message_);
  message_.script = store_string(request.script);
  message_.work_dir = store_string(request.work_dir);
  message_.user_id = getuid();
  message_.group_id = getgid();
  // The script opens its own files. If Slurm could not open one, it might drain the node.
  message_.std_in = message_.std_out = store_string("/dev/null");
  message_.requeue = 0;

  set_strings(request.options);
  set_size(request.options);
  set_resources(request.options);
  set_scheduling(request.options);

  variables_ = format_environment_entries(make_sbatch_environment(request, message_));
  variable_pointers_ = make_c_string_array(variables_);
  message_.environment = variable_pointers_.data();
  message_.env_size = variables_.size();
}

char* JobDescriptor::store_string(std::string text) {
  return text.empty() ? nullptr : strings_.emplace_back(std::move(text)).data();
}

void JobDescriptor::set_strings(const JobOptions& options) {
  message_.name = store_string(options.get_text("job-name"));
  message_.partition = store_string(options.get_text("partition"));
  message_.account = store_string(options.get_text("account"));
  message_.qos = store_string(options.get_text("qos"));
  message_.reservation = store_string(options.get_text("reservation"));
  message_.comment = store_string(options.get_text("comment"));
  message_.prefer = store_string(options.get_text("prefer"));
  message_.licenses = store_string(options.get_text("licenses"));
  message_.dependency = store_string(options.get_text("dependency"));
  message_.network = store_string(options.get_text("network"));
  message_.wckey = store_string(options.get_text("wckey"));
  message_.features = store_string(join(options.constraints, "&"));
  message_.req_nodes = store_string(join(options.nodelists, ","));
  message_.exc_nodes = store_string(join(options.excludes, ","));
}

void JobDescriptor::set_size(const JobOptions& options) {
  const auto nodes = options.get_number("nodes").value_or(1);
  const auto cpus_per_task = options.get_number("cpus-per-task").value_or(1);
  message_.min_nodes = message_.max_nodes = nodes;
  // If the task count is omitted, the job script exports it for srun.
  const bool omits_task_count =
      release::kCountsTasksOfWholeNodes && options.has_option("overcommit") && options.has_option("exclusive");
  if (!omits_task_count) set_number(message_.num_tasks, options, "ntasks");
  set_number(message_.cpus_per_task, options, "cpus-per-task");
  set_number(message_.ntasks_per_node, options, "ntasks-per-node");
  set_number(message_.ntasks_per_core, options, "ntasks-per-core");
  set_number(message_.ntasks_per_socket, options, "ntasks-per-socket");
  set_number(message_.threads_per_core, options, "threads-per-core");
  set_number(message_.core_spec, options, "core-spec");
  if (options.get_text("hint") == "nomultithread") message_.threads_per_core = 1;
  if (options.get_text("hint") == "multithread") message_.ntasks_per_core = INFINITE16;
  if (options.has_option("ntasks") && !omits_task_count) message_.bitflags |= JOB_NTASKS_SET;
  if (options.has_option("cpus-per-task")) message_.bitflags |= JOB_CPUS_SET;
  if (options.has_option("mincpus") || options.has_option("cpus-per-task")) {
    message_.pn_min_cpus = std::max(options.get_number("mincpus").value_or(1), cpus_per_task);
  }
  if (options.has_option("overcommit")) message_.overcommit = 1;
  message_.min_cpus =
      options.has_option("overcommit") ? nodes : options.get_number("ntasks").value_or(nodes) * cpus_per_task;
  message_.contiguous = options.has_option("contiguous") ? 1 : 0;
  message_.task_dist = SLURM_DIST_UNKNOWN;
}

void JobDescriptor::set_resources(const JobOptions& options) {
  set_number(message_.pn_min_memory, options, "mem");
  if (const auto per_cpu = options.get_number("mem-per-cpu")) message_.pn_min_memory = *per_cpu | MEM_PER_CPU;
  set_number(message_.pn_min_tmp_disk, options, "tmp");
  if (options.has_option("oversubscribe")) message_.shared = JOB_SHARED_OK;
  if (options.has_option("exclusive")) {
    const std::string scope = options.get_text("exclusive");
    message_.shared = JOB_SHARED_NONE;
    if (scope == "user") message_.shared = JOB_SHARED_USER;
    if (scope == "mcs") message_.shared = JOB_SHARED_MCS;
  }

  message_.tres_per_job = store_string(format_gpu_tres(options, "gpus"));
  message_.cpus_per_tres = store_string(format_gpu_tres(options, "cpus-per-gpu"));
  message_.mem_per_tres = store_string(format_gpu_tres(options, "mem-per-gpu"));
  Strings per_node;
  append_tres(per_node, options, "gpus-per-node", "gpu:");
  append_tres(per_node, options, "gres", "");
  message_.tres_per_node = store_string(join(per_node, ","));
  Strings per_task;
  append_tres(per_task, options, "gpus-per-task", "gpu:");
  for (auto& item : per_task) item[item.rfind(':')] = release::kTresPerTaskCountSeparator;
  if (release::kExportsTresPerTask && per_task.size() == 1) {
    message_.tres_bind = store_string("gres/gpu:per_task:" + split(options.get_text("gpus-per-task"), ":").back());
  }
  if (options.has_option("cpus-per-task") && !release::kCpusPerTaskTresPrefix.empty()) {
    per_task.insert(per_task.begin(), fmt::format("{}{}", release::kCpusPerTaskTresPrefix, message_.cpus_per_task));
  }
  message_.tres_per_task = store_string(join(per_task, ","));
}

void JobDescriptor::set_scheduling(const JobOptions& options) {
  set_number(message_.time_limit, options, "time");
  set_number(message_.time_min, options, "time-min");
  set_number(message_.req_switch, options, "switches");
  if (message_.time_limit == 0) message_.time_limit = INFINITE;
  if (message_.time_min == 0) message_.time_min = INFINITE;
  if (options.has_option("no-kill")) message_.kill_on_node_fail = 0;
  if (options.has_option("hold")) message_.priority = 0;
  if (const auto nice = options.get_number("nice")) message_.nice = NICE_OFFSET + *nice;
  if (options.has_option("begin"))
    message_.begin_time = parse_time_point(options.get_text("begin"), std::time(nullptr));
  if (options.has_option("deadline"))
    message_.deadline = parse_time_point(options.get_text("deadline"), std::time(nullptr));
}

}  // namespace slurm_rt::api
