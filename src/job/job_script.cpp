#include "job_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "job_prelude.sh.h"
#include "slurm_rt/model/job_script_exit_status.h"
#include "staging.h"

namespace slurm_rt {
namespace {

// `module` is a shell function, which a clean environment lacks.
constexpr std::string_view kLoadModuleFunction = R"(if ! type module >/dev/null 2>&1; then
  set +e
  for file in /etc/profile.d/*{lmod,modules}*.sh; do [ -r "$file" ] && . "$file"; done
  set -e
fi
)";

std::string format_sbatch_directives(const JobOptions& options) {
  std::string lines = "#SBATCH --output=/dev/null\n";
  const auto add_directive = [&](std::string_view name, const std::string& value) {
    // These options apply only to the original submission.
    if (name == "begin" || name == "deadline" || name == "dependency" || name == "hold") return;
    const std::string quoted = value.find_first_of(" #'") == std::string::npos ? value : '"' + value + '"';
    if (!value.empty() || name != "gres")
      lines += fmt::format("#SBATCH --{}{}{}\n", name, value.empty() ? "" : "=", quoted);
  };
  for (const auto& [name, value] : options.values) add_directive(name, value);
  for (const auto& constraint : options.constraints) add_directive("constraint", constraint);
  return lines;
}

// Exports the task counts for a job that is submitted without them; see JobDescriptor::set_size().
std::string format_task_variables(const JobOptions& options) {
  const auto [tasks_per_node, remainder] =
      std::div(options.get_number("ntasks").value_or(1), options.get_number("nodes").value_or(1));
  const std::string larger_nodes = remainder > 0 ? fmt::format("{}(x{}),", tasks_per_node + 1, remainder) : "";
  return fmt::format(
      "export SLURM_OVERCOMMIT=1 SLURM_NTASKS={0} SLURM_NPROCS={0} SLURM_TASKS_PER_NODE='{1}{2}(x{3})'\n",
      options.get_text("ntasks"), larger_nodes, tasks_per_node, options.get_number("nodes").value_or(1) - remainder);
}

// An absolute path in `modules` is a directory for `module use`.
std::string format_module_commands(Strings modules) {
  std::string script(kLoadModuleFunction);
  const auto is_directory = [](const std::string& name) { return name.starts_with('/'); };
  for (const auto& name : modules) {
    if (is_directory(name)) script += fmt::format("module use {}\n", quote_shell_word(name));
  }
  std::erase_if(modules, is_directory);
  return modules.empty() ? script : script + fmt::format("module load {}\n", quote_shell_words(modules));
}

// `after` runs even if `run` fails or times out. If `after` fails, the exit status is never one of `exit_codes`.
std::string format_run_and_after(const ExecutionSpec& spec) {
  const auto& allowed = spec.criteria.exit_codes;
  int failure_status = 1;
  while (std::ranges::contains(allowed, failure_status)) ++failure_status;
  return fmt::format(R"(trap : TERM; set +e
(set -e; eval {0}); ran=$?
(set -e; eval {1}); after=$?
case $after in 0) exit $ran ;; {2}) after={3} ;; esac
case $ran in {2}) exit $after ;; *) exit $ran ;; esac)",
                     quote_shell_word(spec.run), quote_shell_word(spec.after), fmt::join(allowed, "|"), failure_status);
}

std::string make_case_script(const RunDirectory& directory, const ExecutionSpec& spec, std::size_t case_index) {
  // Each setup command may put the real srun first in PATH again.
  const std::string prepend_local_bin =
      spec.local ? fmt::format("export PATH={}:$PATH\n", quote_shell_word(get_local_bin_directory(directory).string()))
                 : "";
  std::string script;
  if (!spec.modules.empty()) script += format_module_commands(spec.modules);
  for (const auto& [name, value] : spec.env) script += fmt::format("export {}={}\n", name, quote_shell_word(value));
  // set -e ignores a failure in `a && b`.
  if (!spec.before.empty()) script += prepend_local_bin + spec.before + "\n\ncase $? in 0) ;; *) exit ;; esac\n";
  script += prepend_local_bin + fmt::format("echo ready {} >&9; exec 9>&-\n", case_index);
  return script + (spec.after.empty() ? spec.run : format_run_and_after(spec));
}

// Shell commands for a case's working directory. All are empty if the case runs in its job's directory.
struct CaseDirectoryCommands {
  std::string create;    // runs in the job's shell, before the case
  std::string enter;     // runs in the case's shell
  std::string clean_up;  // runs in the job's shell, after the case
};

CaseDirectoryCommands make_directory_commands(const RunDirectory& directory, std::uint32_t cluster, const Plan& plan,
                                              CaseId id) {
  const Task& task = plan.get_case_task(id);
  const fs::path stage_directory = directory.get_task_directory(cluster, plan, plan.cases[id].task_id);
  if (task.role != Task::Role::test)
    return {.enter = fmt::format("cd {}\n", quote_shell_word(stage_directory.string()))};
  if (stage_directory == directory.get_work_directory() && !task.spec.private_dir) return {};
  const std::string work_argument = quote_shell_word(directory.get_work_directory().string());
  const std::string stage_argument =
      stage_directory == directory.get_work_directory() ? "" : quote_shell_word(stage_directory.string());
  CaseDirectoryCommands commands{.create = fmt::format("rt_make_case_directory {} {}\n", work_argument, stage_argument),
                                 .enter = fmt::format("cd {}/\"$SLURM_RT_CASE\" 2>/dev/null || exit {}\n",
                                                      work_argument, std::to_underlying(kExitNoCaseDirectory))};
  if (!stage_argument.empty() && is_large_stage(stage_directory))
    commands.clean_up = fmt::format("rt_delete_staged_copies {} {}\n", work_argument, stage_argument);
  return commands;
}

std::string format_case_call(const RunDirectory& directory, const CaseDirectoryCommands& commands, const Plan& plan,
                             CaseId id, std::size_t case_index) {
  const Task& task = plan.get_case_task(id);
  Strings scripts = {commands.enter + make_case_script(directory, task.spec, case_index)};
  for (const auto& file : task.spec.criteria.get_files())
    scripts.push_back(fmt::format("{}cat -- {}", commands.enter, quote_shell_word(file)));
  return fmt::format("\n# {}\n{}rt_run_case {} {}\n{}", task.get_label(), commands.create,
                     plan.get_case_time_limit(id).count(), quote_shell_words(scripts), commands.clean_up);
}

bool is_slurm_variable(std::string_view name, bool is_inside_job) {
  const auto has_prefix = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  return has_prefix({"SLURM_", "SLURMD_", "SBATCH_", "SRUN_", "SALLOC_"}) ||
         (is_inside_job && has_prefix({"PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                       "GPU_DEVICE_ORDINAL", "TMPDIR"}));
}

}  // namespace

std::string format_exit_status_variables() {
  constexpr auto kVariables = std::to_array<std::pair<std::string_view, int>>({
      {"OUT_OF_MEMORY", kExitOutOfMemory},
      {"ABORTED", kExitAborted},
      {"RECORDS_CLAIMED", kExitRecordsClaimed},
      {"CANNOT_WRITE", kExitCannotWrite},
      {"NO_RUN_DIRECTORY", kExitRunDirectoryNotVisible},
  });
  Strings assignments;
  for (const auto& [name, status] : kVariables) assignments.push_back(fmt::format("RT_EXIT_{}={}", name, status));
  return join(assignments, " ") + "\n";
}

std::string make_job_script(const RunDirectory& directory, std::uint32_t cluster, const Plan& plan,
                            const CaseIds& cases, const JobOptions& options) {
  const bool local = plan.get_case_task(cases.at(0)).spec.local;
  std::string script = fmt::format(
      "#!/bin/bash\n{}\n# Written by slurm-rt; the cases are at the end. To try a node by hand: sbatch -w NODE "
      "THIS_FILE\n"
      "# Its output is then in {}/by-hand-JOBID.*\n\n{}{}\n",
      local ? "" : format_sbatch_directives(options), directory.get_results_directory().string(),
      format_exit_status_variables(), kEmbeddedJobPrelude);
  // srun 22.05 and 23.02 do not inherit cpus-per-task from the job.
  if (options.has_option("cpus-per-task"))
    script += fmt::format("export SRUN_CPUS_PER_TASK={}\n", options.get_text("cpus-per-task"));
  if (options.has_option("overcommit") && options.has_option("exclusive") && options.has_option("ntasks"))
    script += format_task_variables(options);
  script += fmt::format("rt_begin_job {}\n", quote_shell_word(directory.get_path().string()));
  std::string calls;
  bool needs_job_directory = false;
  for (std::size_t case_index = 0; case_index < cases.size(); ++case_index) {
    const CaseDirectoryCommands commands = make_directory_commands(directory, cluster, plan, cases[case_index]);
    needs_job_directory = needs_job_directory || commands.enter.empty();
    calls += format_case_call(directory, commands, plan, cases[case_index], case_index);
  }
  if (needs_job_directory)
    script += fmt::format("rt_enter_job_directory {}\n", quote_shell_word(directory.get_work_directory().string()));
  return script + calls;
}

Environment make_job_environment(const Environment& caller_environment, const JobShape& shape) {
  const Strings exported = split(shape.options.get_text("export"), ",");
  const bool exports_all = exported.empty() ? !shape.clean_env : to_upper(exported[0]) == "ALL";
  Environment environment;
  if (exported.empty() && shape.clean_env) environment["PATH"] = "/usr/local/bin:/usr/bin:/bin";
  for (const auto& [name, value] : caller_environment) {
    const bool is_login_variable = exported.empty() && (name == "HOME" || name == "USER" || name == "LOGNAME");
    if (exports_all ? !is_slurm_variable(name, caller_environment.contains("SLURM_JOB_ID"))
                    : is_login_variable || contains(exported, name))
      environment[name] = value;
  }
  for (const auto& item : exported) {
    if (const auto equals = item.find('='); equals != std::string::npos)
      environment[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return environment;
}

}  // namespace slurm_rt
