#pragma once

// The definition of each ErrorCode and ExclusionCode, and the functions that build a result from a code and the
// arguments of its message. The names appear in report.json and never change; the messages may.

#include <fmt/format.h>

#include <array>
#include <utility>

#include "slurm_rt/model/outcome.h"

namespace slurm_rt {
namespace error_catalog {

// The values of the Attempt members of the same names.
struct Attribution {
  bool fails_if_peers_pass = false;
  bool is_system_error = false;
};

inline constexpr Attribution kByTest{};  // also for every status other than `error`
inline constexpr Attribution kByNodeOrTest{.fails_if_peers_pass = true};
inline constexpr Attribution kBySystem{.is_system_error = true};
inline constexpr Attribution kByNodeOrSystem{.fails_if_peers_pass = true, .is_system_error = true};

struct ErrorDefinition {
  ErrorCode code;
  std::string_view name;
  Status status;
  Attribution attribution;
  std::string_view reason_format;
  std::string_view cause_format;  // takes the same arguments; see Attempt::cause
};

struct ExclusionDefinition {
  ExclusionCode code;
  std::string_view name;
  std::string_view reason_format;
};

using enum ErrorCode;
using enum Status;

// Both tables are in the order of the enumerators.
inline constexpr auto kErrors = std::to_array<ErrorDefinition>({
    {none, "", pass, kByTest, ""},

    // The exit of a case.
    {bad_exit_status, "bad_exit_status", fail, kByTest, "exit status {}"},
    {killed_by_signal, "killed_by_signal", fail, kByTest, "killed by signal {} (exit status {})"},
    {timed_out, "timed_out", fail, kByTest, "timed out after {}"},
    {unkillable_process, "unkillable_process", fail, kByTest, "it left a process that cannot be killed"},
    {program_missing, "program_missing", error, kByNodeOrTest, "a program is missing (exit status {})"},
    {program_not_executable, "program_not_executable", error, kByNodeOrTest,
     "a program is not executable (exit status 126)"},
    {setup_failed, "setup_failed", error, kByNodeOrTest, "its set-up (modules or 'before') ended with exit status {}"},
    {setup_timed_out, "setup_timed_out", error, kByNodeOrTest, "its set-up (modules or 'before') timed out after {}"},
    {case_directory_failed, "case_directory_failed", error, kBySystem,
     "its working directory could not be created; is the run directory full?"},
    {output_lost, "output_lost", error, kBySystem,
     "its output could not be saved: the run directory is full, or the output is over 4 GiB"},
    {srun_controller_unreachable, "srun_controller_unreachable", error, kBySystem,
     "srun could not reach the controller"},
    {health_check_failed, "health_check_failed", fail, kByTest, "{}"},
    {health_check_not_applicable, "health_check_not_applicable", skip, kByTest, "{}"},
    {health_check_not_run, "health_check_not_run", untested, kByTest, "{}"},
    {known_failure, "known_failure", skip, kByTest, "known failure: {0} ({1})", "known failure: {0}"},

    // The output of a case.
    {pattern_missing, "pattern_missing", fail, kByTest, "nothing in {} matches '{}'"},
    {pattern_rejected, "pattern_rejected", fail, kByTest, "{0} matches the rejected '{1}': {2}",
     "{0} matches the rejected '{1}'"},
    {wrong_match_count, "wrong_match_count", fail, kByTest, "'{}' matches {} in {}, expected {}{}"},
    {output_file_missing, "output_file_missing", fail, kByTest, "the file {} is missing or unreadable"},
    {output_unreadable, "output_unreadable", error, kBySystem, "{}"},
    {regex_limit_exceeded, "regex_limit_exceeded", error, kByTest, "{}"},
    {metric_missing, "metric_missing", fail, kByTest, "{} is missing: nothing matches '{}'"},
    {metric_ambiguous, "metric_ambiguous", error, kByTest,
     "{} matches {} times; select one value, such as with reduce = \"min\""},
    {metric_not_a_number, "metric_not_a_number", fail, kByTest, "{0} is '{1}', not a finite number",
     "{0} is not a finite number"},
    {metric_not_finite, "metric_not_finite", fail, kByTest, "{} is not a finite number"},
    {metric_below_min, "metric_below_min", fail, kByTest, "{0} {1:.10g}{3}, below the minimum {2:.10g}{3}",
     "{0} below the minimum {2:.10g}{3}"},
    {metric_above_max, "metric_above_max", fail, kByTest, "{0} {1:.10g}{3}, above the maximum {2:.10g}{3}",
     "{0} above the maximum {2:.10g}{3}"},

    // The end of a job.
    {job_node_fail, "job_node_fail", fail, kByTest, "the node died during the job (NODE_FAIL){}"},
    {node_died, "node_died", fail, kByTest, "the node died during the job{}"},
    {node_died_before_launch, "node_died_before_launch", fail, kByTest,
     "the node died before it could launch the job{}"},
    {node_boot_failed, "node_boot_failed", fail, kByTest, "the node did not boot (BOOT_FAIL){}"},
    {node_drained_at_launch, "node_drained_at_launch", fail, kByTest, "the node could not launch the job{}"},
    {launch_failed, "launch_failed", error, kByNodeOrSystem,
     "the node could not launch the job (FAILED, exit status {})"},
    {launch_requeued, "launch_requeued", error, kByNodeOrSystem,
     "the node could not launch its jobs, which Slurm requeued"},
    {launch_requeued_and_held, "launch_requeued_and_held", error, kByNodeOrSystem,
     "the node could not launch the job, which Slurm requeued and held"},
    {job_script_died, "job_script_died", error, kByNodeOrTest,
     "the job script died during this case (FAILED, exit status {})"},
    {job_script_stopped, "job_script_stopped", error, kByNodeOrTest,
     "the job script stopped on this node, while the others continued"},
    {job_out_of_memory, "job_out_of_memory", error, kByNodeOrTest, "the job ran out of memory (OUT_OF_MEMORY)"},
    {job_timed_out, "job_timed_out", error, kByNodeOrTest, "the job reached its time limit (TIMEOUT)"},
    {job_cancelled, "job_cancelled", untested, kByTest, "someone else cancelled the job (CANCELLED)"},
    {job_preempted, "job_preempted", untested, kByTest, "the job was preempted (PREEMPTED)"},
    {job_missed_deadline, "job_missed_deadline", untested, kByTest,
     "not run: the job could not meet its deadline (DEADLINE)"},
    {job_requeued, "job_requeued", untested, kByTest, "Slurm requeued its job repeatedly"},
    {job_purged, "job_purged", untested, kByTest, "Slurm purged the job before this case left a record"},
    {job_lost_before_start, "job_lost_before_start", error, kBySystem,
     "its jobs disappeared from the queue before they started"},
    {job_lost_after_start, "job_lost_after_start", error, kByNodeOrSystem, "its jobs started, but left no record"},
    {records_missing, "records_missing", error, kByNodeOrSystem,
     "the job completed, but left no record in {}; can the node write to that shared directory?"},
    {records_truncated, "records_truncated", error, kBySystem,
     "the job completed, but its record is truncated; is the run directory full?"},
    {records_claimed, "records_claimed", error, kBySystem, "its jobs found their record files already claimed"},
    {run_directory_not_visible, "run_directory_not_visible", error, kByNodeOrSystem,
     "the node cannot see the run directory {}; name a shared one with --run-dir"},
    {run_directory_not_writable, "run_directory_not_writable", error, kBySystem,
     "the node cannot write to the run directory {}; is it full or read-only?"},
    {run_directory_not_writable_on_node, "run_directory_not_writable_on_node", error, kByNodeOrSystem,
     "the node cannot write to the run directory {}; is it full or read-only?"},

    // Submitting and waiting.
    {job_preparation_failed, "job_preparation_failed", error, kBySystem, "{}"},
    {job_refused, "job_refused", untested, kByTest, "Slurm refused the job: {}"},
    {job_unschedulable, "job_unschedulable", untested, kByTest, "its job can never start: {}"},
    {job_held, "job_held", untested, kByTest, "its job was held{}"},
    {max_wait_exceeded, "max_wait_exceeded", untested, kByTest, "its job did not start within {} (--max-wait){}"},
    {job_overran_time_limit, "job_overran_time_limit", untested, kByTest, "its job ran long past its time limit"},
    {job_ran_on_other_nodes, "job_ran_on_other_nodes", untested, kByTest, "Slurm ran its job on {} instead"},
    {attempts_interrupted, "attempts_interrupted", untested, kByTest,
     "preemption or a controller outage interrupted each attempt; the last: {}"},
    {node_unavailable, "node_unavailable", untested, kByTest, "{}"},

    // Planning.
    {requirement_not_met, "requirement_not_met", skip, kByTest, "{}"},
    {too_large_for_local, "too_large_for_local", skip, kByTest, "needs several nodes, and --local has one"},
    {too_large_for_vet, "too_large_for_vet", skip, kByTest,
     "needs several nodes or tasks, and vet runs one task on each node"},
    {node_too_small, "node_too_small", skip, kByTest, "{}"},
    {all_nodes_too_small, "all_nodes_too_small", untested, kByTest, "{}"},
    {no_selected_node_fits, "no_selected_node_fits", skip, kByTest, "no selected node fits its job"},
    {no_node_fits, "no_node_fits", untested, kByTest, "no node of any partition fits its job: one {}"},
    {no_node_fits_build, "no_node_fits_build", untested, kByTest, "no node fits its build_job"},
    {too_few_nodes, "too_few_nodes", untested, kByTest, "needs {} nodes, and {} can run it"},
    {too_few_nodes_in_state, "too_few_nodes_in_state", untested, kByTest,
     "needs {} in the state {}, and {} can run it"},
    {node_resources_unknown, "node_resources_unknown", untested, kByTest,
     "Slurm did not report the node's resources, and so: {}"},
    {rerun_node_not_selected, "rerun_node_not_selected", untested, kByTest,
     "the node is no longer selected for this test"},
    {rerun_test_removed, "rerun_test_removed", untested, kByTest, "the suites no longer have this test"},

    // Dependencies.
    {dependency_not_planned, "dependency_not_planned", skip, kByTest, "depends on {}, which does not run here"},
    {dependency_skipped, "dependency_skipped", skip, kByTest, "depends on {}, which was skipped"},
    {dependency_failed, "dependency_failed", skip, kByTest, "depends on {}, which did not pass"},
    {dependency_error, "dependency_error", untested, kByTest, "depends on {}, which did not pass"},
    {build_not_run, "build_not_run", untested, kByTest, "the {} of {} did not run: {}"},
    {build_failed, "build_failed", error, kByTest, "the {} of {} failed: {}"},

    // `vet`.
    {build_record_missing, "build_record_missing", error, kBySystem, "its script left no record"},
    {task_start_timed_out, "task_start_timed_out", fail, kByTest, "the node did not start its task within {1}{0}",
     "the node did not start its task within {1}"},
    {task_start_failed, "task_start_failed", fail, kByTest,
     "the node could not start its task, or cannot write to the run directory{}",
     "the node could not start its task, or cannot write to the run directory"},
    {task_unfinished, "task_unfinished", fail, kByTest, "the node did not finish its task{}",
     "the node did not finish its task"},
    {task_unfinished_at_stop, "task_unfinished_at_stop", fail, kByTest, "the node had not responded when {}",
     "the node had not responded when {}"},
    {node_unresponsive, "node_unresponsive", fail, kByTest, "the node stopped responding{}",
     "the node stopped responding"},
    {node_already_unresponsive, "node_already_unresponsive", untested, kByTest,
     "not run: the node had stopped responding"},

    // Diagnosis. Only a CaseResult has these.
    {peer_outlier, "peer_outlier", fail, kByTest, "{}"},
    {history_outlier, "history_outlier", fail, kByTest, "{}"},
    {comparison_inconclusive, "comparison_inconclusive", pass, kByTest,
     "{}, which vary too widely{} to mark it as an outlier"},
    {passed_on_retry, "passed_on_retry", flaky, kByTest, "passed on attempt {}, after: {}"},
    {return_requirements_unmet, "return_requirements_unmet", untested, kByTest, "{}"},
    {run_stopped, "run_stopped", untested, kByTest, "{}"},
    {run_unfinished, "run_unfinished", untested, kByTest, "the run has not finished"},
});

inline constexpr auto kExclusions = std::to_array<ExclusionDefinition>({
    {ExclusionCode::none, "", ""},
    {ExclusionCode::other_partition, "other_partition", "not in partition {}"},
    {ExclusionCode::not_in_reservation, "not_in_reservation", "not in the reservation {}"},
    {ExclusionCode::not_in_nodelist, "not_in_nodelist", "not in the node list"},
    {ExclusionCode::in_exclude_list, "in_exclude_list", "excluded"},
    {ExclusionCode::missing_resources, "missing_resources", "{}"},
    {ExclusionCode::state_mismatch, "state_mismatch", "not {}: {}"},
    {ExclusionCode::not_in_sample, "not_in_sample", "not in the sample (--seed {})"},
    {ExclusionCode::nothing_to_rerun, "nothing_to_rerun", "nothing to run again"},
    {ExclusionCode::no_matching_test, "no_matching_test", "no test is for this node"},
    {ExclusionCode::not_distributed, "not_distributed", "without --distribute, each test runs once"},
    {ExclusionCode::all_cases_skipped, "all_cases_skipped", "{}"},
    {ExclusionCode::not_drained, "not_drained", "not drained"},
    {ExclusionCode::drain_not_owned, "drain_not_owned", "these tests may not lift its drain: {}"},
    {ExclusionCode::drain_test_not_planned, "drain_test_not_planned", "the test that drained it does not run here; {}"},
});

// Return the definition of `none` if `code` is out of range.
constexpr const ErrorDefinition& get_definition(ErrorCode code) {
  return kErrors[std::to_underlying(code) < kErrors.size() ? std::to_underlying(code) : 0];
}
constexpr const ExclusionDefinition& get_definition(ExclusionCode code) {
  return kExclusions[std::to_underlying(code) < kExclusions.size() ? std::to_underlying(code) : 0];
}

// A constant code. The conversion does not compile unless `Args` satisfy the code's message format.
template <class Code, class... Args>
struct CheckedCode {
  consteval CheckedCode(Code code) : value(code) {              // NOLINT(*-explicit-*)
    if (get_definition(code).code != code) std::unreachable();  // the table lacks it
    std::ignore = fmt::format_string<Args...>(get_definition(code).reason_format);
  }
  Code value;
};

void apply_error(Attempt& attempt, ErrorCode code, fmt::format_args args);

}  // namespace error_catalog

template <class... Args>
using CheckedErrorCode = std::type_identity_t<error_catalog::CheckedCode<ErrorCode, Args...>>;
template <class... Args>
using CheckedExclusionCode = std::type_identity_t<error_catalog::CheckedCode<ExclusionCode, Args...>>;

// Replaces the code, status, reason and cause of `attempt`, and adds the code's attribution flags to those it has.
template <class... Args>
void set_error(Attempt& attempt, CheckedErrorCode<Args...> code, const Args&... args) {
  error_catalog::apply_error(attempt, code.value, fmt::make_format_args(args...));
}

template <class... Args>
Attempt make_attempt(CheckedErrorCode<Args...> code, const Args&... args) {
  Attempt attempt;
  error_catalog::apply_error(attempt, code.value, fmt::make_format_args(args...));
  return attempt;
}

template <class... Args>
Exclusion make_exclusion(CheckedExclusionCode<Args...> code, const Args&... args) {
  return {code.value,
          fmt::vformat(error_catalog::get_definition(code.value).reason_format, fmt::make_format_args(args...))};
}

}  // namespace slurm_rt
