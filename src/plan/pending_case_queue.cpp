#include "slurm_rt/plan/pending_case_queue.h"

#include <algorithm>

#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

// Slurm's default limit on a job script is 4 MB.
constexpr std::size_t kMaxScriptBytes = 1 << 20;

std::size_t estimate_script_bytes(const ExecutionSpec& spec) {
  constexpr std::size_t kCaseOverheadBytes = 500;
  std::size_t byte_count = kCaseOverheadBytes + spec.before.size() + spec.run.size() + spec.after.size();
  for (const auto& [name, value] : spec.env) byte_count += name.size() + value.size();
  return byte_count;
}

// Returns the result of a case whose `dependency` ended with `attempt`, which is not a pass.
Attempt make_dependency_failure(const Task& dependency, const Attempt& attempt) {
  const std::string label = dependency.get_label();
  if (dependency.role == Task::Role::test) {
    if (attempt.status == Status::untested)
      return {.status = Status::untested, .reason = attempt.reason, .error_code = attempt.error_code};
    if (attempt.status == Status::skip) return make_attempt(ErrorCode::dependency_skipped, label);
    if (attempt.status == Status::error) return make_attempt(ErrorCode::dependency_error, label);
    return make_attempt(ErrorCode::dependency_failed, label);
  }
  const char* role = dependency.role == Task::Role::fetch ? "fetch" : "build";
  if (attempt.status == Status::untested) return make_attempt(ErrorCode::build_not_run, role, label, attempt.reason);
  Attempt result{.status = Status::error,
                 .reason = attempt.reason,
                 .error_code = attempt.error_code,
                 .is_system_error = attempt.is_system_error,
                 .last_lines = attempt.last_lines};
  if (attempt.job_index) set_error(result, ErrorCode::build_failed, role, label, attempt.reason);
  return result;
}

}  // namespace

PendingCaseQueue::PendingCaseQueue(const ClusterState& state) : state_(state) {
  std::vector<bool> is_in_active_job(state.cases.size());
  for (const Job& job : state.jobs) {
    if (job.end_state) continue;
    for (const CaseSequence& sequence : job.sequences) {
      for (const CaseId id : sequence.cases) is_in_active_job[id] = true;
    }
  }
  for (CaseId id = 0; id < state.cases.size(); ++id) {
    if (!state.cases[id].is_decided && !is_in_active_job[id]) add_case(id);
  }
}

void PendingCaseQueue::add_case(CaseId case_id) {
  const Plan& plan = state_.plan;
  for (const CaseId dependency_id : plan.cases[case_id].dependencies) {
    const CaseState& dependency = state_.cases[dependency_id];
    if (!dependency.is_decided) {
      waiting_by_dependency_[dependency_id].push_back(case_id);
      return;
    }
    if (const Attempt& attempt = dependency.attempts.back(); attempt.status != Status::pass) {
      dependency_failures_.push_back(
          {.case_id = case_id, .attempt = make_dependency_failure(plan.get_case_task(dependency_id), attempt)});
      return;
    }
  }
  const Task& task = plan.get_case_task(case_id);
  const NodeIds& nodes = state_.get_case_nodes(case_id);
  const CaseId build_case_id = task.role == Task::Role::test ? 0 : case_id + 1;
  // A test's cases are in node order, so the entry after the last one used usually matches.
  Queue::iterator entry = insertion_hint_;
  if (entry == queue_.end() || entry->first.nodes != nodes || entry->first.shape_index != task.shape_index ||
      entry->first.build_case_id != build_case_id)
    entry =
        queue_.try_emplace(entry, {.nodes = nodes, .shape_index = task.shape_index, .build_case_id = build_case_id});
  CaseIds& case_ids = entry->second;
  case_ids.insert(std::ranges::upper_bound(case_ids, case_id), case_id);
  insertion_hint_ = ++entry;
}

void PendingCaseQueue::update_case(CaseId case_id) {
  if (!state_.cases[case_id].is_decided) {
    add_case(case_id);
  } else if (const auto waiting = waiting_by_dependency_.extract(case_id)) {
    for (const CaseId waiting_id : waiting.mapped()) add_case(waiting_id);
  }
}

CaseSequence PendingCaseQueue::take_sequence(const Key& key) {
  const auto entry = queue_.find(key);
  CaseIds& case_ids = entry->second;
  auto end = case_ids.begin();
  for (std::size_t byte_count = 0; end != case_ids.end() && byte_count < kMaxScriptBytes; ++end)
    byte_count += estimate_script_bytes(state_.plan.get_case_task(*end).spec);
  CaseSequence sequence{.nodes = key.nodes, .cases = {case_ids.begin(), end}};
  case_ids.erase(case_ids.begin(), end);
  if (case_ids.empty()) insertion_hint_ = queue_.erase(entry);
  return sequence;
}

std::uint32_t compute_job_minutes(const Plan& plan, const CaseIds& case_ids) {
  constexpr Duration kJobStartMargin = std::chrono::seconds(30);
  constexpr Duration kCaseKillMargin = std::chrono::seconds(15);
  constexpr std::uint32_t kMinutesPerYear = 525'600;
  const JobShape& shape = plan.get_case_shape(case_ids.at(0));
  if (const auto requested_minutes = shape.options.get_number("time")) return *requested_minutes;
  Duration total = kJobStartMargin;
  for (const CaseId id : case_ids) total += plan.get_case_time_limit(id) + kCaseKillMargin;
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(total).count();
  return std::min<std::int64_t>(minutes, shape.max_minutes > 0 ? shape.max_minutes : kMinutesPerYear);
}

}  // namespace slurm_rt
