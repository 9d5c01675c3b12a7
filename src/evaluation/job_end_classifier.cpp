#include "slurm_rt/evaluation/job_end_classifier.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

using State = SlurmJob::State;

constexpr int kTerminatedStatus = 128 + SIGTERM;
constexpr int kKilledStatus = 128 + SIGKILL;

// Starts from the recorded attempts, removes those that the end of the job invalidates, and adds its own.
class JobEndClassifier {
 public:
  explicit JobEndClassifier(JobEndState state)
      : state_(std::move(state)), result_{.attempts = std::move(state_.recorded_attempts)} {}

  JobEndResult classify_job() && {
    if (state_.is_wide_job) {
      classify_wide_job();
    } else {
      classify_narrow_job();
    }
    return std::move(result_);
  }

 private:
  void classify_narrow_job() {
    const auto& job = state_.job;
    const bool script_exited =
        has_end_state(State::completed) || has_end_state(State::failed) || has_end_state(State::out_of_memory);
    if (!script_exited && (job || !has_all_attempts())) remove_interrupted_attempts();
    if (job && job->state == State::node_fail) {
      assign_node_failure(state_.dead_nodes, ErrorCode::job_node_fail);
    } else if (!state_.dead_nodes.empty() && has_job_started() && !has_all_attempts()) {
      assign_node_death();
    } else if (!job) {
      classify_purged_job();
    } else if (job->requeued) {
      classify_requeued_job(*job);
    } else if (!state_.is_cancel_requested || script_exited) {
      classify_ended_job(*job);
    }
  }

  // Any node can cause the end of a wide job. So only the sequence's own records and node state count against it, and
  // its cases with no record are resubmitted in a narrower job.
  void classify_wide_job() {
    const auto& job = state_.job;
    if (has_end_state(State::out_of_memory) || (has_end_state(State::failed) && job->exit_status == kExitOutOfMemory)) {
      result_.attempts.clear();
    } else if (!has_end_state(State::completed)) {
      // srun kills the whole step if one node cannot launch its task, which shows as a signal. Only a cancel lets a
      // case handle the signal and exit with any status.
      const bool missed_cancel = !job || has_end_state(State::failed) || state_.finished_while_running;
      if (has_all_attempts() && missed_cancel) {
        remove_signaled_attempts();
      } else {
        remove_interrupted_attempts();
      }
    }
    if (has_all_attempts()) return;
    if (!state_.dead_nodes.empty() && has_job_started()) {
      assign_node_death();
    } else if (has_launch_failed()) {
      assign_launch_failure();
    } else if (state_.stopped_alone) {
      assign_to_current_case(make_attempt(ErrorCode::job_script_stopped));
      result_.retry_last_case = true;
    } else if (has_end_state(State::cancelled) && !state_.is_cancel_requested && !state_.has_failed_node) {
      assign_to_remaining_cases(make_attempt(ErrorCode::job_cancelled));
    }
  }

  void classify_purged_job() {
    if (has_all_attempts() || state_.is_cancel_requested || state_.script_aborted) return;
    if (has_launch_failed()) {
      assign_launch_failure();
    } else if (state_.script_started) {
      assign_to_current_case(make_attempt(ErrorCode::job_purged));
    } else if (state_.was_seen_running) {
      mark_job_lost(make_attempt(ErrorCode::job_lost_after_start));
    } else {
      mark_job_lost(make_attempt(ErrorCode::job_lost_before_start));
    }
  }

  void classify_requeued_job(const SlurmJob& job) {
    if (has_all_attempts()) return;
    if (!job.was_interrupted && has_launch_failed()) {
      assign_launch_failure();
    } else if (state_.script_started || job.was_interrupted) {
      mark_job_lost(make_attempt(ErrorCode::job_requeued));
    } else if (job.held) {
      assign_to_remaining_cases(make_attempt(ErrorCode::launch_requeued_and_held));
    } else {
      mark_job_lost(make_attempt(ErrorCode::launch_requeued));
    }
  }

  void classify_ended_job(const SlurmJob& job) {
    switch (job.state) {
      case State::completed:
        assign_to_remaining_cases(state_.script_started ? make_attempt(ErrorCode::records_truncated)
                                                        : make_attempt(ErrorCode::records_missing, state_.run_dir));
        break;
      case State::failed:
        classify_script_failure(job.exit_status);
        break;
      case State::out_of_memory:
        classify_out_of_memory();
        break;
      case State::timeout:
        // A case after the first had only part of the job's time, so it is resubmitted.
        if (result_.attempts.empty() || has_all_attempts())
          assign_to_current_case(make_attempt(ErrorCode::job_timed_out));
        break;
      case State::boot_fail:
        assign_node_failure({}, ErrorCode::node_boot_failed);
        break;
      case State::deadline:
        assign_to_remaining_cases(make_attempt(ErrorCode::job_missed_deadline));
        break;
      case State::preempted:
        assign_to_remaining_cases(make_attempt(ErrorCode::job_preempted));
        break;
      default:
        if (has_launch_failed()) {
          assign_launch_failure();
        } else {
          assign_to_remaining_cases(make_attempt(ErrorCode::job_cancelled));
        }
    }
  }

  void classify_script_failure(int exit_status) {
    if (exit_status == kExitRecordsClaimed) {
      // The job started just as slurm-rt claimed its record files to cancel it.
      mark_job_lost(make_attempt(ErrorCode::records_claimed));
    } else if (exit_status == kExitRunDirectoryNotVisible) {
      assign_to_remaining_cases(make_attempt(ErrorCode::run_directory_not_visible, state_.run_dir));
    } else if (exit_status == kExitCannotWrite && state_.is_writable_by_client) {
      // A file system can be full briefly, so only repeated failures are attributed to the node.
      mark_job_lost(make_attempt(ErrorCode::run_directory_not_writable_on_node, state_.run_dir));
    } else if (exit_status == kExitCannotWrite) {
      assign_to_remaining_cases(make_attempt(ErrorCode::run_directory_not_writable, state_.run_dir));
    } else if (has_launch_failed()) {
      assign_launch_failure();
    } else if (!state_.script_started) {
      assign_to_remaining_cases(make_attempt(ErrorCode::launch_failed, exit_status));
    } else if (!has_all_attempts() && !state_.script_aborted) {
      assign_to_current_case(make_attempt(ErrorCode::job_script_died, exit_status));
    }
  }

  // Slurm does not report which case ran out of memory. If no case was killed, no recorded result is reliable.
  void classify_out_of_memory() {
    if (!has_all_attempts()) {
      assign_to_current_case(make_attempt(ErrorCode::job_out_of_memory));
      return;
    }
    const auto was_killed = [](const Attempt& attempt) { return attempt.exit_status == kKilledStatus; };
    const bool any_killed = std::ranges::any_of(result_.attempts, was_killed);
    for (Attempt& attempt : result_.attempts) {
      if (!any_killed || was_killed(attempt)) set_error(attempt, ErrorCode::job_out_of_memory);
    }
  }

  [[nodiscard]] bool has_all_attempts() const { return result_.attempts.size() == state_.case_count; }

  [[nodiscard]] bool has_end_state(State end_state) const {
    return state_.job && !state_.job->requeued && state_.job->state == end_state;
  }

  [[nodiscard]] bool has_job_started() const {
    const auto& job = state_.job;
    return state_.script_started || state_.was_seen_running || (job && (job->requeued || !job->nodes.empty()));
  }

  // Returns whether a node was drained because it could not launch the job.
  [[nodiscard]] bool has_launch_failed() const {
    if (state_.drained_nodes.empty() || !has_job_started()) return false;
    const bool is_cancelled = state_.job && state_.job->state == State::cancelled;
    // The other nodes of a job may run their prologs only at its first srun, and Slurm cancels it if one fails.
    const bool may_be_late_prolog = state_.is_multi_node && !has_all_attempts() && is_cancelled;
    if (state_.script_started && !may_be_late_prolog) return false;
    // Only the drain reason distinguishes a failed prolog from an administrator's drain and scancel.
    const bool may_be_administrator = state_.is_wide_job || !state_.job || is_cancelled;
    return !may_be_administrator || is_launch_failure(state_.node_state_text);
  }

  // Slurm signals every process of a job at once, so the script may survive just long enough to record that the
  // signal ended a case. Such a record is not a result of the case.
  void remove_interrupted_attempts() {
    auto& attempts = result_.attempts;
    if (attempts.empty() || (state_.script_aborted && !attempts.back().is_system_error)) return;
    const bool is_last_record_reliable =
        state_.next_case_started || (has_all_attempts() && attempts.back().status == Status::pass);
    if (!is_last_record_reliable) attempts.pop_back();
    remove_signaled_attempts();
  }

  // Removes the first attempt that SIGTERM or SIGKILL ended, and all later ones. A signal can reach a case before it
  // reaches the script, which meanwhile starts the next case.
  void remove_signaled_attempts() {
    auto& attempts = result_.attempts;
    const auto was_signaled = [](const Attempt& attempt) {
      return attempt.status != Status::pass &&
             (attempt.exit_status == kTerminatedStatus || attempt.exit_status == kKilledStatus);
    };
    attempts.erase(std::ranges::find_if(attempts, was_signaled), attempts.end());
  }

  // Assigns `attempt` to the first case with no result. If every case has a result, replaces the last one.
  void assign_to_current_case(Attempt attempt) {
    if (has_all_attempts()) result_.attempts.pop_back();
    result_.attempts.push_back(std::move(attempt));
  }

  void assign_to_remaining_cases(const Attempt& attempt) { result_.attempts.resize(state_.case_count, attempt); }

  void assign_node_failure(const NodeIds& faulty_nodes, CheckedErrorCode<std::string> code) {
    const std::string& node_state = state_.node_state_text;
    Attempt attempt = make_attempt(code, node_state.empty() ? "" : "; it is " + node_state);
    attempt.faulty_nodes = faulty_nodes;
    assign_to_current_case(std::move(attempt));
  }

  void assign_node_death() {
    if (state_.script_started) {
      assign_node_failure(state_.dead_nodes, ErrorCode::node_died);
    } else {
      assign_node_failure(state_.dead_nodes, ErrorCode::node_died_before_launch);
    }
  }

  void assign_launch_failure() { assign_node_failure(state_.drained_nodes, ErrorCode::node_drained_at_launch); }

  // The remaining cases are resubmitted, or get `final_attempt` if they have reached kMaxResubmitCount.
  void mark_job_lost(const Attempt& final_attempt) {
    result_.is_job_lost = true;
    if (state_.resubmit_count >= kMaxResubmitCount) assign_to_remaining_cases(final_attempt);
  }

  JobEndState state_;
  JobEndResult result_;
};

}  // namespace

bool is_launch_failure(const std::string& node_state_text) {
  constexpr std::array kReasons = {"Prolog error",
                                   "Prolog/Epilog failure",
                                   "batch job complete failure",
                                   "Job env setup error",
                                   "SlurmdSpoolDir is full",
                                   "Duplicate jobid",
                                   "slurm-rt:check:",
                                   "NHC:"};
  return std::ranges::any_of(kReasons, [&](const char* reason) { return node_state_text.contains(reason); });
}

JobEndResult classify_job_end(JobEndState state) {
  return JobEndClassifier(std::move(state)).classify_job();
}

}  // namespace slurm_rt
