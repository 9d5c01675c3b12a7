// A minimal libslurm client. The tests run it on the mock and on real Slurm, and expect the same output.
//
//   libslurm_client submit SCRIPT [KEY=VALUE...]     prints the job's id
//   libslurm_client job ID | steps ID | cancel ID | hostlist NAME...
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "common/release.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/subprocess.h"

namespace {

using namespace slurm_rt;

void require_success(int result) {
  if (result != 0) throw SystemError("{}", slurm_strerror(result > 0 ? result : errno));
}

template <class Record>
std::uint32_t get_job_id(const Record& record) {
  if constexpr (requires { record.job_id; }) {
    return record.job_id;
  } else {
    return record.step_id.job_id;
  }
}

void submit_job(Strings& arguments) {
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  auto entries = format_environment_entries(get_current_environment());
  auto environment = make_c_string_array(entries);
  std::string script = "#!/bin/bash\n" + arguments[0];
  std::string work_directory = fs::current_path();
  job.script = script.data();
  job.work_dir = work_directory.data();
  job.environment = environment.data();
  job.env_size = entries.size();
  job.user_id = getuid();
  job.group_id = getgid();
  job.min_nodes = job.min_cpus = 1;
  job.requeue = 0;
  const std::map<std::string, char**> string_fields = {{"nodelist", &job.req_nodes},      {"exclude", &job.exc_nodes},
                                                       {"constraint", &job.features},     {"partition", &job.partition},
                                                       {"reservation", &job.reservation}, {"gres", &job.tres_per_node}};
  for (auto& setting : std::span(arguments).subspan(1)) {
    const auto key = setting.substr(0, setting.find('='));
    char* value = &setting[key.size() + 1];
    if (key == "nodes") {
      job.min_nodes = job.max_nodes = job.min_cpus = std::stoi(value);
    } else if (key == "minutes") {
      job.time_limit = std::stoi(value);
    } else if (key == "kill_on_node_fail") {
      job.kill_on_node_fail = std::stoi(value);
    } else {
      *string_fields.at(key) = value;
    }
  }
  submit_response_msg_t* reply = nullptr;
  require_success(slurm_submit_batch_job(&job, &reply));
  fmt::print("{}\n", get_job_id(*reply));
  slurm_free_submit_response_response_msg(reply);
}

void print_job(std::uint32_t job_id) {
  job_info_msg_t* reply = nullptr;
  require_success(slurm_load_job_user(&reply, getuid(), SHOW_ALL | SHOW_LOCAL));
  for (const auto& job : std::span(reply->job_array, reply->record_count)) {
    if (get_job_id(job) != job_id) continue;
    fmt::print(R"({{"wait_status": {}, "restarts": {}, "node_unavailable": {}}})", job.exit_code, job.restart_cnt,
               job.state_reason == WAIT_NODE_NOT_AVAIL);
  }
  slurm_free_job_info_msg(reply);
}

// Prints "STEP_NAME NODE TASK_COUNT" for each node of each step.
void print_steps(std::uint32_t job_id) {
  job_step_info_response_msg_t* steps = nullptr;
#if MOCK_SINCE(25, 11)
  slurm_step_id_t query{.job_id = job_id, .step_het_comp = NO_VAL, .step_id = NO_VAL};
  require_success(slurm_get_job_steps(&query, &steps, SHOW_ALL));
#else
  require_success(slurm_get_job_steps(0, job_id, NO_VAL, &steps, SHOW_ALL));
#endif
  for (auto& step : std::span(steps->job_steps, steps->job_step_count)) {
    job_step_stat_response_msg_t* stats = nullptr;
    require_success(slurm_job_step_stat(&step.step_id, step.nodes, step.start_protocol_ver, &stats));
    auto* iterator = slurm_list_iterator_create(stats->stats_list);
    while (const auto* stat = static_cast<job_step_stat_t*>(slurm_list_next(iterator))) {
      fmt::print("{} {} {}\n", step.name, stat->step_pids->node_name, stat->num_tasks);
    }
    slurm_list_iterator_destroy(iterator);
    slurm_job_step_stat_response_msg_free(stats);
  }
  slurm_free_job_step_info_response_msg(steps);
}

void print_hostlist(const Strings& names) {
  auto* hosts = slurm_hostlist_create(nullptr);
  for (const auto& name : names) slurm_hostlist_push_host(hosts, name.c_str());
  std::string text(1 << 16, '\0');
  text.resize(slurm_hostlist_ranged_string(hosts, text.size(), text.data()));
  slurm_hostlist_destroy(hosts);
  fmt::print("{}\n", text);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw UsageError("usage: libslurm_client COMMAND ARGUMENT...");
    const std::string command = argv[1];
    Strings arguments(argv + 2, argv + argc);
    slurm_init(nullptr);
    if (command == "submit") submit_job(arguments);
    if (command == "job") print_job(std::stoi(arguments[0]));
    if (command == "steps") print_steps(std::stoi(arguments[0]));
    if (command == "cancel") require_success(slurm_kill_job2(arguments[0].c_str(), SIGKILL, 0, nullptr));
    if (command == "hostlist") print_hostlist(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
