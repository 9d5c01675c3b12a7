#include "slurm_rt/job/job_builder.h"

#include "job_script.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/job/wide_job.h"
#include "slurm_rt/plan/job_packer.h"
#include "staging.h"

namespace slurm_rt {

JobOptions make_sequence_options(const Plan& plan, const CaseSequence& sequence) {
  JobOptions options = plan.get_case_shape(sequence.cases.at(0)).options;
  const std::uint32_t minutes = compute_job_minutes(plan, sequence.cases);
  if (!options.has_option("time") && !options.has_option("time-min")) {
    // Most cases end long before their limits. time-min lets Slurm backfill before a maintenance or a larger job.
    std::uint32_t max_case_minutes = 0;
    for (const CaseId id : sequence.cases)
      max_case_minutes = std::max(max_case_minutes, compute_job_minutes(plan, {id}));
    if (max_case_minutes < minutes) options.values["time-min"] = std::to_string(max_case_minutes);
  }
  options.values["time"] = std::to_string(
      std::max<std::int64_t>(minutes, options.has_option("time") ? 0 : options.get_number("time-min").value_or(0)));
  if (!sequence.nodes.empty()) {
    options.nodelists = {compress_hosts(plan.get_node_names(sequence.nodes))};
    options.constraints = options.excludes = {};
  }
  return options;
}

JobBuilder::JobBuilder(const Run& run, std::uint32_t cluster)
    : run_(run),
      cluster_(cluster),
      plan_(run.get_cluster(cluster).plan),
      directory_(run.get_directory()),
      name_codec_(run.get_info().id, cluster) {}

const JobBuilder::ScriptFile& JobBuilder::get_or_create_script(const CaseIds& cases, const JobOptions& options,
                                                               std::uint32_t job_index) {
  std::vector<TaskId> tasks;
  for (const CaseId id : cases) tasks.push_back(plan_.cases[id].task_id);
  if (const auto cached = scripts_.find(tasks); cached != scripts_.end()) return cached->second;
  for (const TaskId task : tasks) stage_task(directory_, cluster_, plan_, task);
  ScriptFile script{.relative_path = fmt::format("scripts/{}.sh", get_result_file_stem(cluster_, job_index)),
                    .text = make_job_script(directory_, cluster_, plan_, cases, options)};
  write_file_atomically(directory_.get_path() / script.relative_path, script.text, 0777);
  return scripts_.emplace(std::move(tasks), std::move(script)).first->second;
}

std::pair<Job, JobRequest> JobBuilder::prepare_job(std::vector<CaseSequence> sequences, std::uint32_t job_index) {
  Job job{.sequences = std::move(sequences), .submit_time = get_wall_time()};
  const CaseSequence& sequence = job.sequences[0];
  JobRequest request{.options = make_sequence_options(plan_, sequence),
                     .work_dir = directory_.get_work_directory(),
                     .environment = make_job_environment(caller_environment_, plan_.get_case_shape(sequence.cases[0]))};
  const ScriptFile& script = get_or_create_script(sequence.cases, request.options, job_index);
  job.script = script.relative_path;
  request.script = script.text;
  if (job.is_wide()) configure_wide_job(request, job);
  request.environment["SLURM_RT_JOB"] = get_result_file_stem(cluster_, job_index);
  name_codec_.set_job_name(request.options, job_index);
  job.time_limit_minutes = static_cast<std::uint32_t>(request.options.get_number("time").value_or(0));
  return {std::move(job), std::move(request)};
}

void JobBuilder::configure_wide_job(JobRequest& request, const Job& job) const {
  const Strings nodes = plan_.get_node_names(job.get_nodes());
  JobOptions& options = request.options;
  options.nodelists = {compress_hosts(nodes)};
  options.values["nodes"] = std::to_string(nodes.size());
  if (options.has_option("ntasks")) options.values["ntasks"] = options.values["nodes"];
  options.values.try_emplace("no-kill");
  request.copy_environment = true;
  const CaseSequence& sequence = job.sequences[0];
  const auto implicit_gres =
      Gres::parse_list(get_implicit_gres(plan_, plan_.get_case_shape(sequence.cases[0]), sequence.nodes[0]));
  Strings gres;
  for (const Gres& resource : implicit_gres) {
    // mps and shard are fractions of the GPUs, which the step requests whole.
    if (resource.name != "mps" && resource.name != "shard") gres.push_back(resource.to_string());
  }
  request.script = make_wide_job_script(directory_, job.script, nodes, join(gres, ","));
}

SlurmJob JobBuilder::run_locally(const Job& job, const JobRequest& request) const {
  Command command{.argv = {"/bin/bash", directory_.get_path() / job.script},
                  .environment = request.environment,
                  .timeout = std::chrono::minutes(job.time_limit_minutes),
                  .grace_period = std::chrono::seconds(10),
                  .should_stop = [&] { return run_.get_stop_reason().has_value(); }};
  command.environment["SLURMD_NODENAME"] = get_short_host_name();
  const auto get_unix_time = [] { return static_cast<std::int64_t>(to_unix_seconds(get_wall_time())); };
  SlurmJob result{.start_time = get_unix_time()};
  using State = SlurmJob::State;
  if (const auto exit_status = run_command(command).exit_status) {
    result.state = *exit_status == 0 ? State::completed : State::failed;
    result.exit_status = *exit_status;
  } else {
    result.state = command.should_stop() ? State::cancelled : State::timeout;
  }
  result.end_time = get_unix_time();
  return result;
}

}  // namespace slurm_rt
