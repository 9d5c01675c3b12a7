#include "event_validation.h"

#include <utility>

#include "journal_format.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

// Each `field` is the key that the journal stores, so that a user can find it in the line.

void check_index(const char* field, std::size_t index, std::size_t count) {
  if (index >= count) throw UsageError("{} index {} is out of range (count {})", field, index, count);
}

void check_indices(const char* field, const std::vector<std::uint32_t>& indices, std::size_t count) {
  for (const auto index : indices) check_index(field, index, count);
}

template <class Enum>
void check_enumerator(const char* field, Enum value, Enum last) {
  check_index(field, std::to_underlying(value), std::to_underlying(last) + 1U);
}

void check_time(const char* field, WallTime time) {
  constexpr double kTimeLimit = 1e11;
  const double seconds = to_unix_seconds(time);
  if (seconds >= 0 && seconds < kTimeLimit) return;
  throw UsageError("{} is {}, which is not a time from 0 to {} seconds", field, seconds, kTimeLimit);
}

void check_duration(const char* field, Duration duration) {
  if (duration >= Duration(0) && duration <= std::chrono::years(2)) return;
  throw UsageError("{} is {} ms, which is not a duration from 0 to 2 years", field, duration.count());
}

void check_count_or_percent(const char* field, const CountOrPercent& value) {
  const double max_amount = value.is_percent ? 100 : 0x1p53;
  if (value.amount >= 0 && value.amount <= max_amount) return;
  throw UsageError("{} is {}, which is not an amount from 0 to {}", field, value.amount, max_amount);
}

// The dependencies of `test_case` must be among the first `earlier_case_count` cases.
void check_case(const Case& test_case, std::size_t earlier_case_count, const Plan& plan) {
  check_index("cases.task", test_case.task_id, plan.tasks.size());
  check_indices("cases.nodes", test_case.nodes, plan.nodes.size());
  check_indices("cases.needs", test_case.dependencies, earlier_case_count);
}

void check_task(const Task& task, const Plan& plan) {
  check_enumerator("tasks.role", task.role, Task::Role::fetch);
  check_index("tasks.shape", task.shape_index, plan.shapes.size());
  check_indices("tasks.inputs", task.inputs, plan.tasks.size());
  check_duration("tasks.recipe.time_limit", task.spec.time_limit.value_or(Duration(0)));
}

void check_outcomes(const Outcomes& outcomes, const Plan& plan, const std::deque<Job>& jobs) {
  for (const auto& [case_id, attempt, is_final] : outcomes) {
    check_index("id", case_id, plan.cases.size());
    check_enumerator("attempt.status", attempt.status, Status::planned);
    if (attempt.job_index) {
      check_index("attempt.job", *attempt.job_index, jobs.size());
      check_index("attempt.lane", attempt.sequence_index, jobs[*attempt.job_index].sequences.size());
    }
    check_indices("attempt.nodes", attempt.nodes, plan.nodes.size());
    check_indices("attempt.blamed", attempt.faulty_nodes, plan.nodes.size());
  }
}

void check_settings(const RunSettings& settings) {
  check_duration("max_wait", settings.max_wait);
  check_duration("file_wait", settings.file_wait);
  check_duration("deadline", settings.deadline.value_or(Duration(0)));
  check_count_or_percent("max_untested", settings.max_untested);
  check_count_or_percent("max_drain", settings.max_drain.value_or(CountOrPercent()));
}

struct EventValidator {
  const RunState& run;

  [[nodiscard]] const ClusterState& get_cluster(std::uint32_t index) const {
    check_index("cluster", index, run.clusters.size());
    return run.clusters[index];
  }

  void operator()(const RunStarted& event) const {
    check_time("started", event.info.start_time);
    check_settings(event.info.settings);
  }

  void operator()(const ClusterPlanned& event) const {
    const Plan& plan = event.plan;
    for (const PlanNode& node : plan.nodes) check_index("nodes.kind", node.type_index, plan.node_types.size());
    for (const JobShape& shape : plan.shapes) check_indices("shapes.candidates", shape.candidates, plan.nodes.size());
    for (const Task& task : plan.tasks) check_task(task, plan);
    for (std::size_t id = 0; id < plan.cases.size(); ++id) check_case(plan.cases[id], id, plan);
    check_outcomes(event.decided_outcomes, plan, {});
  }

  void operator()(const JobPrepared& event) const {
    const Plan& plan = get_cluster(event.cluster).plan;
    if (event.job.sequences.empty()) throw UsageError("lanes is empty");
    check_time("offered", event.job.submit_time);
    for (const CaseSequence& sequence : event.job.sequences) {
      if (sequence.cases.empty()) throw UsageError("lanes.cases is empty");
      check_indices("lanes.cases", sequence.cases, plan.cases.size());
      check_indices("lanes.nodes", sequence.nodes, plan.nodes.size());
    }
  }

  void operator()(const RoundAdded& event) const {
    const Plan& plan = get_cluster(event.cluster).plan;
    for (const Case& added : event.cases) check_case(added, plan.cases.size(), plan);
    check_indices("reopened", event.reopened_cases, plan.cases.size() + event.cases.size());
  }

  void operator()(const NodeChanged& event) const {
    check_index("cluster", event.cluster, run.clusters.size());
    check_enumerator("change.kind", event.change.kind, NodeChange::Kind::failed);
  }

  void operator()(const RunEnded& event) const { check_time("time", event.time); }

  template <class OtherEvent>
  void operator()(const OtherEvent& event) const {
    if constexpr (requires { event.cluster; }) {
      [[maybe_unused]] const ClusterState& cluster = get_cluster(event.cluster);
      if constexpr (requires { event.job; }) check_index("job", event.job, cluster.jobs.size());
      if constexpr (requires { event.outcomes; }) check_outcomes(event.outcomes, cluster.plan, cluster.jobs);
    }
  }
};

}  // namespace

void validate_event(const Event& event, const RunState& run) {
  try {
    std::visit(EventValidator{run}, event);
  } catch (const UsageError& error) {
    throw UsageError("the journal is damaged: event {}: {}", get_event_name(event), error.what());
  }
}

}  // namespace slurm_rt
