#include "slurm_rt/plan/job_packer.h"

#include <algorithm>

namespace slurm_rt {
namespace {

// At this width 10,000 nodes need 79 jobs, and one slow node keeps at most 128 nodes allocated.
constexpr unsigned kDefaultJobWidth = 128;
// The submissions and polls of this many jobs fit in the burst of Slurm's RPC rate limit, and a narrow job releases
// its node as soon as that node is done.
constexpr std::size_t kMaxNarrowJobCount = 16;
constexpr std::size_t kWidthReductionFactor = 4;

// Returns whether a job of `shape` requests the same on each node at any width, and has no option that delays it.
bool can_widen_shape(const JobShape& shape) {
  static const Strings per_node_options = {
      "account",    "clusters", "comment",     "cpus-per-task",   "exclusive",     "gpus-per-node", "gres",
      "job-name",   "mem",      "mem-per-cpu", "mincpus",         "nice",          "no-kill",       "nodes",
      "no-requeue", "ntasks",   "qos",         "ntasks-per-node", "oversubscribe", "partition",     "time",
      "time-min",   "tmp",      "wckey",       "reservation"};
  const auto is_per_node = [](const auto& option) { return contains(per_node_options, option.first); };
  return shape.geometry.tasks == 1 && std::ranges::all_of(shape.options.values, is_per_node);
}

// Appends the fewest batches of at most `max_width` entries, whose sizes differ by at most 1.
void split_evenly(const JobPacker::Batch& entries, std::size_t max_width, std::vector<JobPacker::Batch>& batches) {
  const std::size_t batch_count = (entries.size() + max_width - 1) / max_width;
  const auto get_batch_start = [&](std::size_t index) {
    return entries.begin() + static_cast<std::ptrdiff_t>(entries.size() * index / batch_count);
  };
  for (std::size_t i = 0; i < batch_count; ++i) batches.emplace_back(get_batch_start(i), get_batch_start(i + 1));
}

}  // namespace

JobPacker::JobPacker(const Plan& plan, unsigned nodes_per_job, EligibilityCheck is_task_eligible)
    : plan_(plan),
      is_width_automatic_(nodes_per_job == 0),
      is_task_eligible_(std::move(is_task_eligible)),
      is_eligible_(plan.tasks.size()),
      wide_failures_(plan.tasks.size()),
      max_widths_(plan.nodes.size(), is_width_automatic_ ? kDefaultJobWidth : nodes_per_job) {}

bool JobPacker::can_run_in_wide_job(const CaseIds& case_ids) {
  for (const CaseId id : case_ids) {
    const TaskId task_id = plan_.cases[id].task_id;
    std::optional<bool>& is_eligible = is_eligible_[task_id];
    if (!is_eligible.has_value()) {
      const Task& task = plan_.tasks[task_id];
      is_eligible = task.role == Task::Role::test && !task.spec.local && !plan_.cases[id].nodes.empty() &&
                    can_widen_shape(plan_.get_case_shape(id)) && is_task_eligible_(task_id);
    }
    const WideFailure failure = wide_failures_[task_id];
    if (!*is_eligible || failure == WideFailure::unverified || failure == WideFailure::passes_in_narrow_job)
      return false;
  }
  return true;
}

std::vector<JobPacker::Batch> JobPacker::pack_entries(const Batch& entries,
                                                      const std::function<bool(NodeId)>& is_idle) {
  const auto has_eligible_node = [&](Entry entry) {
    const NodeIds& nodes = entry->first.nodes;
    return nodes.size() == 1 && max_widths_[nodes[0]] > 1 && is_idle(nodes[0]);
  };
  const bool use_wide_jobs = !is_width_automatic_ || is_submit_limited_ ||
                             std::cmp_greater(std::ranges::count_if(entries, has_eligible_node), kMaxNarrowJobCount);
  // Entries with equal keys can share a job. One key is reused, to avoid an allocation for each entry.
  using WideJobKey = std::tuple<std::vector<TaskId>, std::string_view, unsigned>;
  WideJobKey key;
  auto& [task_ids, implicit_gres, max_width] = key;
  std::map<WideJobKey, Batch> wide_entries;
  Batch narrow_entries;
  for (const Entry entry : entries) {
    if (!use_wide_jobs || !has_eligible_node(entry) || !can_run_in_wide_job(entry->second)) {
      narrow_entries.push_back(entry);
      continue;
    }
    const JobShape& shape = plan_.shapes[entry->first.shape_index];
    const NodeId node_id = entry->first.nodes[0];
    task_ids.clear();
    for (const CaseId id : entry->second) task_ids.push_back(plan_.cases[id].task_id);
    implicit_gres = get_implicit_gres(plan_, shape, node_id);
    max_width = std::min(max_widths_[node_id], shape.max_nodes > 0 ? shape.max_nodes : UINT32_MAX);
    wide_entries[key].push_back(entry);
  }
  std::vector<Batch> batches;
  for (const auto& [shared_key, members] : wide_entries) split_evenly(members, std::get<unsigned>(shared_key), batches);
  for (const Entry entry : narrow_entries) batches.push_back({entry});
  return batches;
}

void JobPacker::reduce_job_width(const NodeIds& nodes) {
  for (const NodeId id : nodes) max_widths_[id] = (nodes.size() + kWidthReductionFactor - 1) / kWidthReductionFactor;
}

bool JobPacker::mark_wide_job_failure(TaskId task_id) {
  WideFailure& failure = wide_failures_[task_id];
  if (failure == WideFailure::none) failure = WideFailure::unverified;
  return failure != WideFailure::fails_in_narrow_job;
}

void JobPacker::record_narrow_job_result(TaskId task_id, bool passed) {
  WideFailure& failure = wide_failures_[task_id];
  if (failure == WideFailure::none || failure == WideFailure::passes_in_narrow_job) return;
  failure = passed ? WideFailure::passes_in_narrow_job : WideFailure::fails_in_narrow_job;
}

std::string_view get_implicit_gres(const Plan& plan, const JobShape& shape, NodeId node_id) {
  const bool is_exclusive = shape.options.has_option("exclusive") && shape.options.get_text("exclusive").empty();
  return is_exclusive ? std::string_view(plan.node_types[plan.nodes[node_id].type_index].gres) : "";
}

}  // namespace slurm_rt
