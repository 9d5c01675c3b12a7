// The benchmark baseline: the minimum set of calls that any libslurm client makes.
//
//   bare_libslurm                  loads the nodes and partitions
//   bare_libslurm SCRIPT NODES...  submits SCRIPT once for each node list, and waits until all jobs have ended

#include <slurm/slurm.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <string>

namespace {

bool submit_job(char* script, char* node_list) {
  std::string path = "PATH=/usr/bin:/bin";
  std::string work_directory = std::filesystem::current_path();
  std::array environment = {path.data()};
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  job.script = script;
  job.req_nodes = node_list;
  job.min_nodes = job.min_cpus = 1 + std::ranges::count(std::string_view(node_list), ',');
  job.environment = environment.data();
  job.env_size = environment.size();
  job.work_dir = work_directory.data();
  job.user_id = getuid();
  job.group_id = getgid();
  submit_response_msg_t* reply = nullptr;
  return slurm_submit_batch_job(&job, &reply) == 0;
}

bool wait_for_jobs() {
  while (true) {
    job_info_msg_t* reply = nullptr;
    if (slurm_load_job_user(&reply, getuid(), SHOW_ALL | SHOW_LOCAL) != 0) return false;
    const bool have_all_ended =
        std::ranges::all_of(std::span(reply->job_array, reply->record_count),
                            [](const auto& job) { return (job.job_state & JOB_STATE_BASE) >= JOB_COMPLETE; });
    slurm_free_job_info_msg(reply);
    if (have_all_ended) return true;
    usleep(100'000);
  }
}

bool run_jobs(char* script, std::span<char*> node_lists) {
  for (char* node_list : node_lists) {
    if (!submit_job(script, node_list)) return false;
  }
  return wait_for_jobs();
}

bool load_cluster() {
  node_info_msg_t* nodes = nullptr;
  partition_info_msg_t* partitions = nullptr;
  return slurm_load_node(0, &nodes, SHOW_ALL) == 0 && slurm_load_partitions(0, &partitions, SHOW_ALL) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  slurm_init(nullptr);
  const bool succeeded = argc == 1 ? load_cluster() : run_jobs(argv[1], {argv + 2, argv + argc});
  if (succeeded) return 0;
  slurm_perror("bare_libslurm");
  return 1;
}
