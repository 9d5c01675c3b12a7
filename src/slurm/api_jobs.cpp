// Submits, lists and cancels jobs.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <span>

#include "api.h"
#include "job_descriptor.h"
#include "reply.h"

namespace slurm_rt::api {
namespace {

SubmitReply::Status classify_submit_error(int code) {
  using ReplyStatus = SubmitReply::Status;
  if (release::is_transient_submit_error(code) || code == SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR ||
      code == ESLURM_IN_STANDBY_MODE) {
    return ReplyStatus::retry_later;
  }
  if (code == ESLURM_ACCOUNTING_POLICY) return ReplyStatus::over_limit;
  // Only the controller's own errors, which are numbered from 2000, prove that no job was created.
  return code >= 2000 && code < 3000 ? ReplyStatus::refused : ReplyStatus::unknown;
}

SlurmJob::State convert_job_state(std::uint32_t state) {
  using State = SlurmJob::State;
  static const std::map<std::uint32_t, State> states = {
      {JOB_PENDING, State::pending},     {JOB_RUNNING, State::running},     {JOB_SUSPENDED, State::suspended},
      {JOB_COMPLETE, State::completed},  {JOB_CANCELLED, State::cancelled}, {JOB_TIMEOUT, State::timeout},
      {JOB_NODE_FAIL, State::node_fail}, {JOB_PREEMPTED, State::preempted}, {JOB_BOOT_FAIL, State::boot_fail},
      {JOB_DEADLINE, State::deadline},   {JOB_OOM, State::out_of_memory}};
  const auto found = states.find(state & JOB_STATE_BASE);
  return found == states.end() ? State::failed : found->second;
}

// Returns the text of a pending `reason` that needs an intervention to clear, or null for any other.
const char* find_unschedulable_reason(std::uint32_t reason) {
  static const std::map<std::uint32_t, const char*> reasons = {
      {WAIT_MAX_REQUEUE, "JobHoldMaxRequeue"},
      {WAIT_DEP_INVALID, "DependencyNeverSatisfied"},
      {WAIT_RESV_DELETED, "ReservationDeleted"},
      {WAIT_PART_NODE_LIMIT, "PartitionNodeLimit"},
      {WAIT_PART_TIME_LIMIT, "PartitionTimeLimit"},
      {WAIT_PART_CONFIG, "PartitionConfig"},
      {WAIT_PART_DOWN, "PartitionDown"},
      {WAIT_PART_INACTIVE, "PartitionInactive"},
      {FAIL_BAD_CONSTRAINTS, "BadConstraints"},
      {FAIL_ACCOUNT, "InvalidAccount"},
      {FAIL_QOS, "InvalidQOS"},
      {WAIT_ACCOUNT, "AccountNotAllowed"},
      {WAIT_QOS, "QOSNotAllowed"},
      {WAIT_QOS_MAX_WALL_PER_JOB, "QOSMaxWallDurationPerJobLimit; ask for less with -J time=MINUTES"},
      {WAIT_ASSOC_MAX_WALL_PER_JOB, "AssocMaxWallDurationPerJobLimit; ask for less with -J time=MINUTES"},
      {WAIT_QOS_MAX_CPU_PER_JOB, "QOSMaxCpuPerJobLimit"},
      {WAIT_QOS_MAX_NODE_PER_JOB, "QOSMaxNodePerJobLimit"},
      {WAIT_QOS_MIN_CPU, "QOSMinCpuNotSatisfied"},
      {WAIT_QOS_MIN_NODE, "QOSMinNode"},
      {WAIT_QOS_MIN_GRES, "QOSMinGRES"},
      {WAIT_ASSOC_MAX_CPU_PER_JOB, "AssocMaxCpuPerJobLimit"},
      {WAIT_ASSOC_MAX_NODE_PER_JOB, "AssocMaxNodePerJobLimit"},
  };
  const auto found = reasons.find(reason);
  return found == reasons.end() ? nullptr : found->second;
}

SlurmJob convert_job(const slurm_job_info_t& info) {
  constexpr std::uint32_t kRequeueFlags = JOB_REQUEUE | JOB_REQUEUE_HOLD | JOB_SPECIAL_EXIT;
  const int status = static_cast<int>(info.exit_code);
  SlurmJob job{
      .id = info.job_id,
      .name = copy_string(info.name),
      .comment = copy_string(info.comment),
      .partition = copy_string(info.partition),
      .nodes = copy_string(info.nodes),
      .state = convert_job_state(info.job_state),
      .completing = (info.job_state & JOB_COMPLETING) != 0,
      .requeued = info.restart_cnt > 0 || (info.job_state & kRequeueFlags) != 0,
      .was_interrupted = info.preempt_time != 0 || info.suspend_time != 0,
      .held = info.state_reason == WAIT_HELD || info.state_reason == WAIT_HELD_USER,
      .reason = copy_string(info.state_desc),
      .exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
      .start_time = info.start_time,
      .end_time = info.end_time,
  };
  if (const char* reason = find_unschedulable_reason(info.state_reason); reason != nullptr && !job.has_ended()) {
    job.is_unschedulable = true;
    job.reason = reason;
  }
  return job;
}

}  // namespace

SubmitReply submit_job(const JobRequest& request) {
  JobDescriptor job(request);
  submit_response_msg_t* reply = nullptr;
  errno = 0;
  const int result = slurm_submit_batch_job(job.get(), &reply);
  if (result != 0) {
    // The result of `return slurm.ERROR` in job_submit.lua.
    if (errno == SLURM_ERROR)
      return {.status = SubmitReply::Status::refused, .message = "the site's submit filter rejects it"};
    const int code = get_error_code(result);
    return {.status = classify_submit_error(code), .message = slurm_strerror(code)};
  }
  if (reply == nullptr) return {.status = SubmitReply::Status::unknown, .message = "the controller sent no reply"};
  const std::uint32_t id = release::get_job_id(*reply);
  slurm_free_submit_response_response_msg(reply);
  return {.status = SubmitReply::Status::accepted, .job_id = id};
}

std::int64_t estimate_start_time(const JobRequest& request) {
  JobDescriptor job(request);
  return load_reply("ask when a job would start", skip_free<will_run_response_msg_t>,
                    [&](auto** reply) { return slurm_job_will_run2(job.get(), reply); })
      ->start_time;
}

std::vector<SlurmJob> load_jobs() {
  const auto reply = load_reply("list the jobs", slurm_free_job_info_msg,
                                [](auto** out) { return slurm_load_job_user(out, getuid(), SHOW_ALL | SHOW_LOCAL); });
  std::vector<SlurmJob> jobs;
  for (const auto& info : std::span(reply->job_array, reply->record_count)) jobs.push_back(convert_job(info));
  return jobs;
}

void cancel_job(const std::uint32_t& job_id) {
  const int result = slurm_kill_job2(std::to_string(job_id).c_str(), SIGKILL, 0, nullptr);
  const int code = get_error_code(result);
  if (code != ESLURM_ALREADY_DONE && code != ESLURM_INVALID_JOB_ID)
    check_result(result, fmt::format("cancel job {}", job_id));
}

}  // namespace slurm_rt::api
