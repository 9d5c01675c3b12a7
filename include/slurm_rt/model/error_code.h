#pragma once

// Codes for why a case did not pass and why a node is not selected. Code branches on these, never on message text.
// error_catalog.h defines the name, status and message of each. The journal stores them by number, so a new code goes
// last.

#include <cstdint>
#include <string>
#include <string_view>

namespace slurm_rt {

// `none` stands for a pass, and for any attempt in a journal of release 0.2.0.
enum class ErrorCode : std::uint8_t {
  none,

  // The exit of a case.
  bad_exit_status,
  killed_by_signal,
  timed_out,
  unkillable_process,
  program_missing,
  program_not_executable,
  setup_failed,
  setup_timed_out,
  case_directory_failed,
  output_lost,
  srun_controller_unreachable,
  health_check_failed,
  health_check_not_applicable,
  health_check_not_run,
  known_failure,

  // The output of a case.
  pattern_missing,
  pattern_rejected,
  wrong_match_count,
  output_file_missing,
  output_unreadable,
  regex_limit_exceeded,
  metric_missing,
  metric_ambiguous,
  metric_not_a_number,
  metric_not_finite,
  metric_below_min,
  metric_above_max,

  // The end of a job.
  job_node_fail,
  node_died,
  node_died_before_launch,
  node_boot_failed,
  node_drained_at_launch,
  launch_failed,
  launch_requeued,
  launch_requeued_and_held,
  job_script_died,
  job_script_stopped,
  job_out_of_memory,
  job_timed_out,
  job_cancelled,
  job_preempted,
  job_missed_deadline,
  job_requeued,
  job_purged,
  job_lost_before_start,
  job_lost_after_start,
  records_missing,
  records_truncated,
  records_claimed,
  run_directory_not_visible,
  run_directory_not_writable,
  run_directory_not_writable_on_node,

  // Submitting and waiting.
  job_preparation_failed,
  job_refused,
  job_unschedulable,
  job_held,
  max_wait_exceeded,
  job_overran_time_limit,
  job_ran_on_other_nodes,
  attempts_interrupted,
  node_unavailable,

  // Planning.
  requirement_not_met,
  too_large_for_local,
  too_large_for_vet,
  node_too_small,
  all_nodes_too_small,
  no_selected_node_fits,
  no_node_fits,
  no_node_fits_build,
  too_few_nodes,
  too_few_nodes_in_state,
  node_resources_unknown,
  rerun_node_not_selected,
  rerun_test_removed,

  // Dependencies.
  dependency_not_planned,
  dependency_skipped,
  dependency_failed,
  dependency_error,
  build_not_run,
  build_failed,

  // `vet`.
  build_record_missing,
  task_start_timed_out,
  task_start_failed,
  task_unfinished,
  task_unfinished_at_stop,
  node_unresponsive,
  node_already_unresponsive,

  // Diagnosis. Only a CaseResult has these.
  peer_outlier,
  history_outlier,
  comparison_inconclusive,
  passed_on_retry,
  return_requirements_unmet,
  run_stopped,
  run_unfinished,
};

// `none` stands for a selected node, and for most nodes in a journal of release 0.2.0.
enum class ExclusionCode : std::uint8_t {
  none,
  other_partition,
  not_in_reservation,
  not_in_nodelist,
  in_exclude_list,
  missing_resources,
  state_mismatch,
  not_in_sample,
  nothing_to_rerun,
  no_matching_test,
  not_distributed,
  all_cases_skipped,
  not_drained,
  drain_not_owned,
  drain_test_not_planned,
};

struct Exclusion {
  ExclusionCode code = ExclusionCode::none;
  std::string reason;
};

// Return the name in report.json; empty for `none`, and for a number that only a later release defines.
std::string_view to_string(ErrorCode code);
std::string_view to_string(ExclusionCode code);

}  // namespace slurm_rt
