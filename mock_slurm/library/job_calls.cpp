// The libslurm functions that submit, list and cancel jobs.
#include <unistd.h>

#include <csignal>

#include "library/library.h"

namespace mock_slurm {
namespace {

int to_count_or_zero(std::uint32_t count) {
  return count == NO_VAL ? 0 : static_cast<int>(count);
}

int to_count_or_zero(std::uint16_t count) {
  return count == NO_VAL16 ? 0 : count;
}

std::optional<WallTime> to_optional_time(time_t seconds) {
  return seconds > 0 ? std::optional(to_wall_time(seconds)) : std::nullopt;
}

JobSpec to_job_spec(const job_desc_msg_t& job) {
  return {.name = copy_c_string(job.name),
          .partition = copy_c_string(job.partition),
          .account = copy_c_string(job.account),
          .qos = copy_c_string(job.qos),
          .reservation = copy_c_string(job.reservation),
          .comment = copy_c_string(job.comment),
          .required_nodes = copy_c_string(job.req_nodes),
          .excluded_nodes = copy_c_string(job.exc_nodes),
          .constraint = copy_c_string(job.features),
          .gres_per_node = copy_c_string(job.tres_per_node),
          .gres_per_job = copy_c_string(job.tres_per_job),
          .gres_per_task = copy_c_string(job.tres_per_task),
          .script = copy_c_string(job.script),
          .work_directory = copy_c_string(job.work_dir),
          .stdout_pattern = copy_c_string(job.std_out),
          .stderr_pattern = copy_c_string(job.std_err),
          .environment = Strings(job.environment, job.environment + job.env_size),
          .uid = job.user_id == NO_VAL ? getuid() : job.user_id,
          .gid = job.group_id == NO_VAL ? getgid() : job.group_id,
          .time_limit_minutes = job.time_limit == NO_VAL ? INFINITE : job.time_limit,
          .min_nodes = to_count_or_zero(job.min_nodes),
          .max_nodes = to_count_or_zero(job.max_nodes),
          .task_count = to_count_or_zero(job.num_tasks),
          .tasks_per_node = to_count_or_zero(job.ntasks_per_node),
          .cpus_per_task = to_count_or_zero(job.cpus_per_task),
          .min_cpus_per_node = to_count_or_zero(job.pn_min_cpus),
          .memory_mb = job.pn_min_memory,
          .exclusive = job.shared == JOB_SHARED_NONE,
          .overcommit = job.overcommit == 1,
          .requeue = job.requeue != 0,
          .kill_on_node_fail = job.kill_on_node_fail != 0,
          .is_held = job.priority == 0,
          .begin_time = to_optional_time(job.begin_time),
          .deadline = to_optional_time(job.deadline)};
}

void fill_job_record(slurm_job_info_t& record, const JobInfo& job, Arena& arena) {
  release::set_job_id(record, job.id);
  record.array_task_id = NO_VAL;
  record.batch_flag = 1;
  record.user_id = job.uid;
  record.name = arena.copy_string(job.name);
  record.partition = arena.copy_string(job.partition);
  record.account = arena.copy_string(job.account);
  record.qos = arena.copy_string(job.qos);
  record.resv_name = arena.copy_string(job.reservation);
  record.comment = arena.copy_string(job.comment);
  record.req_nodes = arena.copy_string(job.required_nodes);
  record.nodes = arena.copy_string(job.nodes);
  record.job_state = job.state;
  record.exit_code = job.exit_code;
  record.state_reason = job.reason;
  record.state_desc = arena.copy_string(job.state_description);
  record.restart_cnt = job.restart_count;
  record.num_nodes = job.node_count;
  record.num_tasks = job.task_count;
  record.time_limit = job.time_limit_minutes;
  record.submit_time = job.submit_time;
  record.start_time = job.start_time;
  record.end_time = job.end_time;
  record.preempt_time = job.preempt_time;
}

}  // namespace

MOCK_EXPORT void slurm_init_job_desc_msg(job_desc_msg_t* job) {
  *job = {};
  job->user_id = job->group_id = job->time_limit = job->time_min = job->priority = job->nice = NO_VAL;
  job->min_nodes = job->max_nodes = job->min_cpus = job->max_cpus = job->num_tasks = job->pn_min_tmp_disk = NO_VAL;
  job->cpus_per_task = job->pn_min_cpus = job->threads_per_core = job->sockets_per_node = NO_VAL16;
  job->ntasks_per_node = job->ntasks_per_core = job->ntasks_per_socket = job->cores_per_socket = NO_VAL16;
  job->shared = job->requeue = job->kill_on_node_fail = job->contiguous = NO_VAL16;
  job->overcommit = NO_VAL8;
  job->pn_min_memory = NO_VAL64;
}

MOCK_EXPORT int slurm_submit_batch_job(job_desc_msg_t* job, submit_response_msg_t** reply) {
  return run_api_call([&] {
    const auto result = get_controller().call<SubmitResult>("submit", to_job_spec(*job));
    Arena::create(*reply);
    release::set_job_id(**reply, result.job_id);
    (*reply)->error_code = result.warning_code;
  });
}

MOCK_EXPORT void slurm_free_submit_response_response_msg(submit_response_msg_t* reply) {
  Arena::release(reply);
}

MOCK_EXPORT int slurm_job_will_run2(job_desc_msg_t* job, will_run_response_msg_t** reply) {
  return run_api_call([&] {
    const auto result = get_controller().call<WillRunResult>("will_run", to_job_spec(*job));
    auto& arena = Arena::create(*reply);
    (*reply)->part_name = arena.copy_string(result.partition);
    (*reply)->node_list = arena.copy_string(result.nodes);
    (*reply)->start_time = result.start_time;
  });
}

MOCK_EXPORT int slurm_load_job_user(job_info_msg_t** reply, uint32_t user_id, uint16_t /*flags*/) {
  return load_records("load_jobs", user_id, reply, &job_info_msg_t::job_array, fill_job_record);
}

MOCK_EXPORT void slurm_free_job_info_msg(job_info_msg_t* reply) {
  Arena::release(reply);
}

MOCK_EXPORT int slurm_kill_job2(const char* job_id, uint16_t signal, uint16_t /*flags*/, const char* /*sibling*/) {
  return run_api_call([&] {
    if (signal != SIGKILL) throw SlurmError{ENOTSUP};
    get_controller().call("cancel", static_cast<std::uint32_t>(parse_integer(copy_c_string(job_id)).value_or(0)));
  });
}

}  // namespace mock_slurm
