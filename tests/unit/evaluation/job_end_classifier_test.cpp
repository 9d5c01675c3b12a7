// The specification of classify_job_end(). Each sequence has 3 cases and runs on node 7.

#include "slurm_rt/evaluation/job_end_classifier.h"

#include <doctest/doctest.h>

#include "slurm_rt/model/error_catalog.h"

// A namespace of its own keeps `using enum` out of the other files of the unity build.
namespace slurm_rt::job_end_test {
namespace {

using enum ErrorCode;
using State = SlurmJob::State;
using Codes = std::vector<ErrorCode>;

constexpr NodeId kNode = 7;

// Returns the state of a narrow job whose script started and recorded one case for each of `exit_statuses`.
JobEndState make_started_job(State job_state, const std::vector<int>& exit_statuses, int job_exit_status = 0) {
  JobEndState state{.case_count = 3,
                    .job = SlurmJob{.nodes = "n7", .state = job_state, .exit_status = job_exit_status},
                    .was_seen_running = true,
                    .script_started = true,
                    .next_case_started = exit_statuses.size() < 3};
  for (const int status : exit_statuses) {
    Attempt attempt = status == 0 ? Attempt{.status = Status::pass} : make_attempt(bad_exit_status, status);
    attempt.exit_status = status;
    state.recorded_attempts.push_back(attempt);
  }
  return state;
}

// Returns the state of a narrow job that was allocated its node, but whose script never started.
JobEndState make_unstarted_job(State job_state, int job_exit_status = 0) {
  return {.case_count = 3, .job = SlurmJob{.nodes = "n7", .state = job_state, .exit_status = job_exit_status}};
}

JobEndState make_wide(JobEndState state) {
  state.is_wide_job = true;
  return state;
}

JobEndState make_purged(JobEndState state) {
  state.job.reset();
  return state;
}

JobEndState make_requeued(JobEndState state) {
  state.job->requeued = true;
  return state;
}

JobEndState add_dead_node(JobEndState state) {
  state.dead_nodes = {kNode};
  state.node_state_text = "DOWN: Not responding";
  return state;
}

JobEndState add_drained_node(JobEndState state, const std::string& reason) {
  state.drained_nodes = {kNode};
  state.node_state_text = "IDLE+DRAIN: " + reason;
  return state;
}

// Returns the code of each attempt: `none` for a pass. The cases beyond the result are resubmitted.
Codes get_codes(const JobEndState& state) {
  Codes codes;
  for (const Attempt& attempt : classify_job_end(state).attempts) codes.push_back(attempt.error_code);
  return codes;
}

Attempt get_last_attempt(const JobEndState& state) {
  const auto attempts = classify_job_end(state).attempts;
  REQUIRE_FALSE(attempts.empty());
  return attempts.back();
}

// Checks that the job is lost, and that its cases get `code` only after kMaxResubmitCount resubmissions.
void check_lost_job(JobEndState state, ErrorCode code) {
  state.resubmit_count = 1;
  CHECK(classify_job_end(state).is_job_lost);
  CHECK(get_codes(state).empty());
  state.resubmit_count = 2;
  CHECK(get_codes(state) == Codes{code, code, code});
}

// Narrow jobs, by end state.

TEST_CASE("COMPLETED with every record keeps the recorded attempts") {
  const JobEndState state = make_started_job(State::completed, {0, 1, 143});
  CHECK(get_codes(state) == Codes{none, bad_exit_status, bad_exit_status});
  CHECK_FALSE(classify_job_end(state).is_job_lost);
}

TEST_CASE("COMPLETED with some records gives the other cases a system error") {
  const JobEndState state = make_started_job(State::completed, {0});
  CHECK(get_codes(state) == Codes{none, records_truncated, records_truncated});
  CHECK(get_last_attempt(state).is_system_error);
  CHECK_FALSE(get_last_attempt(state).fails_if_peers_pass);
}

TEST_CASE("COMPLETED with no record file is an error that fails the node if its peers pass") {
  const JobEndState state = make_unstarted_job(State::completed);
  CHECK(get_codes(state) == Codes{records_missing, records_missing, records_missing});
  CHECK(get_last_attempt(state).fails_if_peers_pass);
}

TEST_CASE("FAILED before the script started is a launch error for every case") {
  CHECK(get_codes(make_unstarted_job(State::failed, 1)) == Codes{launch_failed, launch_failed, launch_failed});
}

TEST_CASE("FAILED before the script started fails a node that was drained for any reason") {
  const JobEndState state = add_drained_node(make_unstarted_job(State::failed, 1), "bad fan");
  CHECK(get_codes(state) == Codes{node_drained_at_launch});
  CHECK(get_last_attempt(state).faulty_nodes == NodeIds{kNode});
}

TEST_CASE("FAILED during a case is an error of that case, and later cases are resubmitted") {
  CHECK(get_codes(make_started_job(State::failed, {0}, 137)) == Codes{none, job_script_died});
}

TEST_CASE("FAILED after the last record keeps the recorded attempts") {
  CHECK(get_codes(make_started_job(State::failed, {0, 0, 1}, 1)) == Codes{none, none, bad_exit_status});
}

TEST_CASE("FAILED because the script aborted adds no attempt") {
  JobEndState state = make_started_job(State::failed, {1}, 1);
  state.script_aborted = true;
  CHECK(get_codes(state) == Codes{bad_exit_status});
}

TEST_CASE("FAILED because the record files were claimed is a lost job") {
  check_lost_job(make_unstarted_job(State::failed, kExitRecordsClaimed), records_claimed);
}

TEST_CASE("FAILED because the run directory is not visible is an error for every case") {
  CHECK(get_codes(make_unstarted_job(State::failed, kExitRunDirectoryNotVisible)) ==
        Codes(3, run_directory_not_visible));
}

TEST_CASE("FAILED on a write is attributed to the node only if it repeats and the client can write") {
  JobEndState state = make_unstarted_job(State::failed, kExitCannotWrite);
  CHECK(get_codes(state) == Codes(3, run_directory_not_writable));
  CHECK_FALSE(get_last_attempt(state).fails_if_peers_pass);
  state.is_writable_by_client = true;
  check_lost_job(state, run_directory_not_writable_on_node);
}

TEST_CASE("OUT_OF_MEMORY during a case is an error of that case") {
  CHECK(get_codes(make_started_job(State::out_of_memory, {0})) == Codes{none, job_out_of_memory});
}

TEST_CASE("OUT_OF_MEMORY with every record is an error of the killed case, or else of every case") {
  CHECK(get_codes(make_started_job(State::out_of_memory, {0, 137, 1})) ==
        Codes{none, job_out_of_memory, bad_exit_status});
  CHECK(get_codes(make_started_job(State::out_of_memory, {0, 0, 1})) == Codes(3, job_out_of_memory));
}

TEST_CASE("TIMEOUT is an error of the first case, and a later case is resubmitted") {
  CHECK(get_codes(make_started_job(State::timeout, {})) == Codes{job_timed_out});
  CHECK(get_codes(make_started_job(State::timeout, {0})) == Codes{none});
}

TEST_CASE("TIMEOUT after every case passed replaces the last pass") {
  CHECK(get_codes(make_started_job(State::timeout, {0, 0, 0})) == Codes{none, none, job_timed_out});
}

TEST_CASE("NODE_FAIL fails the running case, or else the last one, and names the dead node") {
  const JobEndState state = add_dead_node(make_started_job(State::node_fail, {0}));
  CHECK(get_codes(state) == Codes{none, job_node_fail});
  CHECK(get_last_attempt(state).status == Status::fail);
  CHECK(get_last_attempt(state).faulty_nodes == NodeIds{kNode});
  CHECK(get_last_attempt(state).reason == "the node died during the job (NODE_FAIL); it is DOWN: Not responding");
  CHECK(get_codes(make_started_job(State::node_fail, {0, 0, 0})) == Codes{none, none, job_node_fail});
}

TEST_CASE("BOOT_FAIL fails the first case, and names no faulty node") {
  const JobEndState state = make_unstarted_job(State::boot_fail);
  CHECK(get_codes(state) == Codes{node_boot_failed});
  CHECK(get_last_attempt(state).faulty_nodes.empty());
}

TEST_CASE("DEADLINE leaves every case untested") {
  const JobEndState state = make_unstarted_job(State::deadline);
  CHECK(get_codes(state) == Codes(3, job_missed_deadline));
  CHECK(get_last_attempt(state).status == Status::untested);
}

TEST_CASE("PREEMPTED keeps earlier results, and leaves the killed case untested") {
  CHECK(get_codes(make_started_job(State::preempted, {1, 143})) ==
        Codes{bad_exit_status, job_preempted, job_preempted});
}

TEST_CASE("CANCELLED discards the first signaled case and every later record") {
  const JobEndState state = make_started_job(State::cancelled, {0, 143, 0});
  CHECK(get_codes(state) == Codes{none, job_cancelled, job_cancelled});
  CHECK(get_last_attempt(state).status == Status::untested);
}

TEST_CASE("CANCELLED discards the last record unless the next case had started") {
  JobEndState state = make_started_job(State::cancelled, {0, 1});
  CHECK(get_codes(state) == Codes{none, bad_exit_status, job_cancelled});
  state.next_case_started = false;
  CHECK(get_codes(state) == Codes{none, job_cancelled, job_cancelled});
}

TEST_CASE("CANCELLED by slurm-rt leaves the unfinished cases pending") {
  JobEndState state = make_started_job(State::cancelled, {0});
  state.is_cancel_requested = true;
  CHECK(get_codes(state) == Codes{none});
  CHECK_FALSE(classify_job_end(state).is_job_lost);
}

TEST_CASE("CANCELLED on a drained node fails it only for a launch failure reason") {
  const JobEndState state = make_unstarted_job(State::cancelled);
  CHECK(get_codes(add_drained_node(state, "Prolog error")) == Codes{node_drained_at_launch});
  CHECK(get_codes(add_drained_node(state, "replace DIMM")) == Codes(3, job_cancelled));
}

TEST_CASE("CANCELLED after the script started is a prolog failure only in a multi-node job") {
  JobEndState state = add_drained_node(make_started_job(State::cancelled, {}), "Prolog error");
  CHECK(get_codes(state) == Codes(3, job_cancelled));
  state.is_multi_node = true;
  CHECK(get_codes(state) == Codes{node_drained_at_launch});
}

TEST_CASE("a dead node fails if its job had started and did not finish") {
  CHECK(get_codes(add_dead_node(make_started_job(State::cancelled, {0}))) == Codes{none, node_died});
  CHECK(get_codes(add_dead_node(make_unstarted_job(State::cancelled))) == Codes{node_died_before_launch});
  CHECK(get_codes(add_dead_node(make_started_job(State::completed, {0, 0, 0}))) == Codes{none, none, none});
}

TEST_CASE("a dead node does not fail if its job was never allocated") {
  JobEndState state = add_dead_node(make_unstarted_job(State::cancelled));
  state.job->nodes.clear();
  CHECK(get_codes(state) == Codes(3, job_cancelled));
}

// Narrow jobs that Slurm requeued or purged.

TEST_CASE("a job requeued before its script started is lost, or an error at once if it is held") {
  JobEndState state = make_requeued(make_unstarted_job(State::pending));
  check_lost_job(state, launch_requeued);
  state.job->held = true;
  CHECK(get_codes(state) == Codes(3, launch_requeued_and_held));
}

TEST_CASE("a job requeued after its script started is lost, and ends untested") {
  check_lost_job(make_requeued(make_started_job(State::pending, {})), job_requeued);
}

TEST_CASE("a requeued job fails its drained node, unless the job was preempted") {
  JobEndState state = add_drained_node(make_requeued(make_unstarted_job(State::pending)), "bad fan");
  CHECK(get_codes(state) == Codes{node_drained_at_launch});
  state.job->was_interrupted = true;
  check_lost_job(state, job_requeued);
}

TEST_CASE("a purged job keeps its records, and a case with no record is untested") {
  CHECK(get_codes(make_purged(make_started_job(State::completed, {0, 0, 1}))) == Codes{none, none, bad_exit_status});
  CHECK(get_codes(make_purged(make_started_job(State::completed, {0}))) == Codes{none, job_purged});
}

TEST_CASE("a purged job whose script never started is lost") {
  check_lost_job({.case_count = 3}, job_lost_before_start);
  check_lost_job({.case_count = 3, .was_seen_running = true}, job_lost_after_start);
}

// Wide jobs.

TEST_CASE("a wide job that COMPLETED keeps its records, and the other cases are resubmitted") {
  CHECK(get_codes(make_wide(make_started_job(State::completed, {0, 137}))) == Codes{none, bad_exit_status});
}

TEST_CASE("no end state of a wide job is attributed to a healthy node") {
  for (const State job_state :
       {State::failed, State::timeout, State::node_fail, State::preempted, State::boot_fail, State::deadline}) {
    CAPTURE(job_state);
    CHECK(get_codes(make_wide(make_started_job(job_state, {0}, 1))) == Codes{none});
    CHECK(get_codes(make_wide(make_unstarted_job(job_state, 1))).empty());
  }
  CHECK(get_codes(make_wide(make_purged(make_started_job(State::completed, {0})))) == Codes{none});
  CHECK(get_codes(make_wide(make_requeued(make_started_job(State::cancelled, {0})))) == Codes{none});
}

TEST_CASE("a wide job that FAILED discards only the signaled cases") {
  CHECK(get_codes(make_wide(make_started_job(State::failed, {0, 0, 137}, 1))) == Codes{none, none});
  CHECK(get_codes(make_wide(make_started_job(State::failed, {0, 0, 1}, 1))) == Codes{none, none, bad_exit_status});
}

TEST_CASE("a wide job's TIMEOUT discards a final failure, unless the sequence had finished before") {
  JobEndState state = make_wide(make_started_job(State::timeout, {0, 0, 1}));
  CHECK(get_codes(state) == Codes{none, none});
  state.finished_while_running = true;
  CHECK(get_codes(state) == Codes{none, none, bad_exit_status});
}

TEST_CASE("a wide job that ran out of memory discards every record") {
  CHECK(get_codes(make_wide(make_started_job(State::out_of_memory, {0, 0, 0}))).empty());
  CHECK(get_codes(make_wide(make_started_job(State::failed, {0, 0, 1}, kExitOutOfMemory))).empty());
}

TEST_CASE("a dead node of a wide job fails") {
  const JobEndState state = add_dead_node(make_wide(make_started_job(State::node_fail, {0})));
  CHECK(get_codes(state) == Codes{none, node_died});
  CHECK(get_last_attempt(state).faulty_nodes == NodeIds{kNode});
}

TEST_CASE("a drained node of a wide job fails only for a launch failure reason") {
  const JobEndState state = make_wide(make_unstarted_job(State::failed, 1));
  CHECK(get_codes(add_drained_node(state, "slurm-rt:check:gpu: 7 of 8")) == Codes{node_drained_at_launch});
  CHECK(get_codes(add_drained_node(state, "bad fan")).empty());
}

TEST_CASE("a sequence that stopped alone in a wide job gets an error and a retry") {
  JobEndState state = make_wide(make_started_job(State::failed, {0}, 1));
  state.stopped_alone = true;
  CHECK(get_codes(state) == Codes{none, job_script_stopped});
  CHECK(classify_job_end(state).retry_last_case);
}

TEST_CASE("a CANCELLED wide job leaves cases untested only if another user cancelled it") {
  JobEndState state = make_wide(make_started_job(State::cancelled, {0}));
  CHECK(get_codes(state) == Codes{none, job_cancelled, job_cancelled});
  state.has_failed_node = true;
  CHECK(get_codes(state) == Codes{none});
  state.has_failed_node = false;
  state.is_cancel_requested = true;
  CHECK(get_codes(state) == Codes{none});
}

}  // namespace
}  // namespace slurm_rt::job_end_test
