#pragma once

// The keys of the journal, which every later release must read. A member may be added. A missing key leaves its member
// at the default, so defaults never change. Enumerators are stored by number, so new ones go last. Any other change
// needs a new format version.

#include "slurm_rt/base/stored_fields.h"
#include "slurm_rt/model/run_state.h"

namespace slurm_rt::journal_fields {

// Returns a function that passes all of `fields` to its argument. A std::tuple for each type is slow to compile.
template <class... Fields>
constexpr auto make_field_list(Fields... fields) {
  return [=](auto&& callback) { callback(fields...); };
}

template <class Type>
inline constexpr auto kFields = nullptr;

template <>
inline constexpr auto kFields<CountOrPercent> =
    make_field_list(Field("amount", &CountOrPercent::amount), Field("percent", &CountOrPercent::is_percent));
template <>
inline constexpr auto kFields<ClusterAddress> =
    make_field_list(Field("name", &ClusterAddress::name), Field("slurm_conf", &ClusterAddress::slurm_conf));
template <>
inline constexpr auto kFields<NodeType> = make_field_list(
    Field("cpus", &NodeType::cpus), Field("sockets", &NodeType::sockets), Field("cores", &NodeType::cores),
    Field("memory_mib", &NodeType::memory_mib), Field("gres", &NodeType::gres), Field("features", &NodeType::features),
    Field("arch", &NodeType::arch));
template <>
inline constexpr auto kFields<JobOptions> =
    make_field_list(Field("values", &JobOptions::values), Field("constraints", &JobOptions::constraints),
                    Field("nodelists", &JobOptions::nodelists), Field("excludes", &JobOptions::excludes));
template <>
inline constexpr auto kFields<OutputSource> =
    make_field_list(Field("stream", &OutputSource::stream), Field("file", &OutputSource::file));
template <>
inline constexpr auto kFields<Expectation> =
    make_field_list(Field("pattern", &Expectation::pattern), Field("source", &Expectation::source),
                    Field("least", &Expectation::min_count), Field("most", &Expectation::max_count));
template <>
inline constexpr auto kFields<Metric> = make_field_list(
    Field("name", &Metric::name), Field("pattern", &Metric::pattern), Field("formula", &Metric::formula),
    Field("source", &Metric::source), Field("unit", &Metric::unit), Field("reduce", &Metric::reduce),
    Field("min", &Metric::min), Field("max", &Metric::max), Field("better", &Metric::better),
    Field("peers", &Metric::peers), Field("history", &Metric::history));
template <>
inline constexpr auto kFields<Criteria> =
    make_field_list(Field("exit_codes", &Criteria::exit_codes), Field("expectations", &Criteria::expectations),
                    Field("metrics", &Criteria::metrics), Field("known_failure", &Criteria::known_failure),
                    Field("health_check", &Criteria::health_check));
template <>
inline constexpr auto kFields<ExecutionSpec> = make_field_list(
    Field("modules", &ExecutionSpec::modules), Field("env", &ExecutionSpec::env),
    Field("before", &ExecutionSpec::before), Field("run", &ExecutionSpec::run), Field("after", &ExecutionSpec::after),
    Field("time_limit", &ExecutionSpec::time_limit), Field("copy", &ExecutionSpec::copy),
    Field("link", &ExecutionSpec::link), Field("private_dir", &ExecutionSpec::private_dir),
    Field("share_files", &ExecutionSpec::share_files), Field("local", &ExecutionSpec::local),
    Field("criteria", &ExecutionSpec::criteria));
template <>
inline constexpr auto kFields<Geometry> =
    make_field_list(Field("nodes", &Geometry::nodes), Field("tasks", &Geometry::tasks), Field("cpus", &Geometry::cpus));
template <>
inline constexpr auto kFields<JobShape> =
    make_field_list(Field("options", &JobShape::options), Field("geometry", &JobShape::geometry),
                    Field("candidates", &JobShape::candidates), Field("site_partition", &JobShape::site_partition),
                    Field("max_jobs", &JobShape::max_jobs), Field("max_minutes", &JobShape::max_minutes),
                    Field("max_nodes", &JobShape::max_nodes), Field("clean_env", &JobShape::clean_env));
template <>
inline constexpr auto kFields<Task> =
    make_field_list(Field("role", &Task::role), Field("name", &Task::name), Field("parameters", &Task::parameters),
                    Field("recipe", &Task::spec), Field("shape", &Task::shape_index), Field("inputs", &Task::inputs));
template <>
inline constexpr auto kFields<Case> =
    make_field_list(Field("task", &Case::task_id), Field("nodes", &Case::nodes), Field("needs", &Case::dependencies),
                    Field("repeat", &Case::repeat), Field("round", &Case::round));
template <>
inline constexpr auto kFields<PlanNode> =
    make_field_list(Field("name", &PlanNode::name), Field("kind", &PlanNode::type_index),
                    Field("left_out", &PlanNode::exclusion_reason), Field("exclusion_code", &PlanNode::exclusion_code));
template <>
inline constexpr auto kFields<ReturnCandidate> =
    make_field_list(Field("node", &ReturnCandidate::node), Field("reason", &ReturnCandidate::reason));
template <>
inline constexpr auto kFields<ReturnBatch> = make_field_list(
    Field("reservation", &ReturnBatch::reservation), Field("nodes", &ReturnBatch::nodes),
    Field("returnees", &ReturnBatch::candidates), Field("kept_by_service", &ReturnBatch::is_managed_by_service));
template <>
inline constexpr auto kFields<Plan> = make_field_list(
    Field("address", &Plan::address), Field("cluster", &Plan::cluster), Field("kinds", &Plan::node_types),
    Field("nodes", &Plan::nodes), Field("shapes", &Plan::shapes), Field("tasks", &Plan::tasks),
    Field("cases", &Plan::cases), Field("quarantine", &Plan::return_batch));
template <>
inline constexpr auto kFields<CaseSequence> =
    make_field_list(Field("nodes", &CaseSequence::nodes), Field("cases", &CaseSequence::cases));
template <>
inline constexpr auto kFields<Measurement> = make_field_list(
    Field("name", &Measurement::name), Field("value", &Measurement::value), Field("unit", &Measurement::unit));
template <>
inline constexpr auto kFields<ByteRange> =
    make_field_list(Field("begin", &ByteRange::begin), Field("end", &ByteRange::end));
template <>
inline constexpr auto kFields<Attempt> = make_field_list(
    Field("status", &Attempt::status), Field("reason", &Attempt::reason), Field("cause", &Attempt::cause),
    Field("fails_if_alone", &Attempt::fails_if_peers_pass), Field("by_system", &Attempt::is_system_error),
    Field("job", &Attempt::job_index), Field("lane", &Attempt::sequence_index), Field("nodes", &Attempt::nodes),
    Field("blamed", &Attempt::faulty_nodes), Field("exit_status", &Attempt::exit_status),
    Field("seconds", &Attempt::seconds), Field("metrics", &Attempt::metrics), Field("out", &Attempt::out),
    Field("err", &Attempt::err), Field("last_lines", &Attempt::last_lines), Field("error_code", &Attempt::error_code));
template <>
inline constexpr auto kFields<Outcome> = make_field_list(
    Field("id", &Outcome::case_id), Field("attempt", &Outcome::attempt), Field("final", &Outcome::is_final));
template <>
inline constexpr auto kFields<RunSettings> =
    make_field_list(Field("max_jobs", &RunSettings::max_jobs), Field("retries", &RunSettings::retries),
                    Field("max_wait", &RunSettings::max_wait), Field("file_wait", &RunSettings::file_wait),
                    Field("deadline", &RunSettings::deadline), Field("max_untested", &RunSettings::max_untested),
                    Field("wake", &RunSettings::wake), Field("max_rounds", &RunSettings::max_rounds),
                    Field("drain", &RunSettings::drain), Field("max_drain", &RunSettings::max_drain),
                    Field("audit_log", &RunSettings::audit_log), Field("nodes_per_job", &RunSettings::nodes_per_job));
template <>
inline constexpr auto kFields<SuiteRequest> =
    make_field_list(Field("paths", &SuiteRequest::paths), Field("settings", &SuiteRequest::settings),
                    Field("name_globs", &SuiteRequest::name_globs), Field("tags", &SuiteRequest::tags));
template <>
inline constexpr auto kFields<RunRequest> = make_field_list(
    Field("site_file", &RunRequest::site_file), Field("suites", &RunRequest::suites),
    Field("options", &RunRequest::options), Field("distribute", &RunRequest::distribute),
    Field("repeat", &RunRequest::repeat), Field("sample", &RunRequest::sample), Field("seed", &RunRequest::seed),
    Field("any_cluster", &RunRequest::any_cluster), Field("group", &RunRequest::group),
    Field("all_pairs", &RunRequest::all_pairs), Field("returning", &RunRequest::returning));
template <>
inline constexpr auto kFields<RunInfo> =
    make_field_list(Field("id", &RunInfo::id), Field("dir", &RunInfo::directory), Field("mock", &RunInfo::mock_file),
                    Field("local", &RunInfo::local), Field("started", &RunInfo::start_time),
                    Field("settings", &RunInfo::settings), Field("request", &RunInfo::request),
                    Field("rerun_of", &RunInfo::rerun_of), Field("cluster_count", &RunInfo::cluster_count));
template <>
inline constexpr auto kFields<Job> =
    make_field_list(Field("lanes", &Job::sequences), Field("script", &Job::script),
                    Field("minutes", &Job::time_limit_minutes), Field("offered", &Job::submit_time));
template <>
inline constexpr auto kFields<RunStarted> = make_field_list(Field("info", &RunStarted::info));
template <>
inline constexpr auto kFields<ClusterPlanned> =
    make_field_list(Field("plan", &ClusterPlanned::plan), Field("decided", &ClusterPlanned::decided_outcomes));
template <>
inline constexpr auto kFields<ClusterFailed> =
    make_field_list(Field("name", &ClusterFailed::name), Field("reason", &ClusterFailed::reason));
template <>
inline constexpr auto kFields<JobPrepared> =
    make_field_list(Field("cluster", &JobPrepared::cluster), Field("job", &JobPrepared::job));
template <>
inline constexpr auto kFields<JobAccepted> =
    make_field_list(Field("cluster", &JobAccepted::cluster), Field("job", &JobAccepted::job),
                    Field("slurm_id", &JobAccepted::slurm_id));
template <>
inline constexpr auto kFields<JobFinalized> =
    make_field_list(Field("cluster", &JobFinalized::cluster), Field("job", &JobFinalized::job),
                    Field("end", &JobFinalized::end_state), Field("outcomes", &JobFinalized::outcomes));
template <>
inline constexpr auto kFields<CasesDecided> =
    make_field_list(Field("cluster", &CasesDecided::cluster), Field("outcomes", &CasesDecided::outcomes));
template <>
inline constexpr auto kFields<ClusterStopped> =
    make_field_list(Field("cluster", &ClusterStopped::cluster), Field("reason", &ClusterStopped::reason),
                    Field("failed", &ClusterStopped::failed));
template <>
inline constexpr auto kFields<Baseline> = make_field_list(
    Field("median", &Baseline::median), Field("spread", &Baseline::deviation), Field("count", &Baseline::sample_count));
template <>
inline constexpr auto kFields<PeerBaseline> =
    make_field_list(Field("test", &PeerBaseline::test), Field("like", &PeerBaseline::peer_group),
                    Field("metric", &PeerBaseline::metric), Field("usual", &PeerBaseline::baseline));
template <>
inline constexpr auto kFields<HistoryBaseline> =
    make_field_list(Field("task", &HistoryBaseline::task), Field("node", &HistoryBaseline::node),
                    Field("metric", &HistoryBaseline::metric), Field("usual", &HistoryBaseline::baseline));
template <>
inline constexpr auto kFields<Baselines> = make_field_list(
    Field("peers", &Baselines::peers), Field("past", &Baselines::history), Field("trouble", &Baselines::error_message));
template <>
inline constexpr auto kFields<BaselinesLoaded> =
    make_field_list(Field("cluster", &BaselinesLoaded::cluster), Field("baselines", &BaselinesLoaded::baselines));
template <>
inline constexpr auto kFields<RoundAdded> =
    make_field_list(Field("cluster", &RoundAdded::cluster), Field("cases", &RoundAdded::cases),
                    Field("reopened", &RoundAdded::reopened_cases));
template <>
inline constexpr auto kFields<ReservationChanged> =
    make_field_list(Field("cluster", &ReservationChanged::cluster), Field("held", &ReservationChanged::exists));
template <>
inline constexpr auto kFields<NodeChange> = make_field_list(
    Field("node", &NodeChange::node), Field("kind", &NodeChange::kind), Field("reason", &NodeChange::reason));
template <>
inline constexpr auto kFields<NodeChanged> =
    make_field_list(Field("cluster", &NodeChanged::cluster), Field("change", &NodeChanged::change));
template <>
inline constexpr auto kFields<RunResumed> = make_field_list(Field("time", &RunResumed::time));
template <>
inline constexpr auto kFields<RunEnded> = make_field_list(
    Field("time", &RunEnded::time), Field("interrupted", &RunEnded::interrupted), Field("failure", &RunEnded::failure));

// In the order of Event's alternatives.
constexpr std::array kEventNames = {"run_started",         "cluster_planned", "cluster_failed",  "job_offered",
                                    "job_accepted",        "job_settled",     "cases_decided",   "cluster_stopped",
                                    "run_resumed",         "run_ended",       "baselines_fixed", "round_added",
                                    "reservation_changed", "node_changed"};
static_assert(kEventNames.size() == std::variant_size_v<Event>);

}  // namespace slurm_rt::journal_fields
