#include "node/srun.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/connection.h"
#include "node/step_supervisor.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/interrupt.h"

namespace mock_slurm {
namespace {

struct Pipe {
  FileDescriptor reader, writer;

  Pipe() {
    std::array<int, 2> fds{};
    if (pipe2(fds.data(), O_CLOEXEC) != 0) throw SystemError("pipe: {}", format_errno());
    reader = FileDescriptor(fds[0]);
    writer = FileDescriptor(fds[1]);
  }
};

// The standard output or error of a task, which is forwarded to `target_fd` in complete lines.
struct TaskOutput {
  FileDescriptor source;
  int target_fd;
  std::string label, buffer;

  // Reads once, and closes `source` at end of file.
  void forward_lines() {
    const bool is_open = read_chunk(source.get(), buffer);
    const auto complete_size = is_open ? buffer.rfind('\n') + 1 : buffer.size();
    std::string text;
    for (std::size_t begin = 0, end = 0; begin < complete_size; begin = end) {
      end = std::min(buffer.find('\n', begin), complete_size - 1) + 1;
      text.append(label).append(buffer, begin, end - begin);
    }
    if (!label.empty() && !text.empty() && !text.ends_with('\n')) text += '\n';
    buffer.erase(0, complete_size);
    write_all(target_fd, text, "the step's output");
    if (!is_open) source = FileDescriptor();
  }
};

struct RunningTask {
  TaskInfo info;
  std::array<TaskOutput, 2> outputs;
};

class StepRunner {
 public:
  StepRunner(const SrunOptions& options, const StepAllocation& allocation)
      : options_(options), allocation_(allocation) {}

  // Returns the started tasks, which exclude those on nodes that are powered off.
  std::vector<TaskInfo> start_tasks(const std::vector<TaskPlacement>& placements) {
    LaunchSpec spec{.argv = options_.command,
                    .environment = make_step_environment(placements),
                    .start_directory = fs::current_path() / options_.start_directory,
                    .work_directory = allocation_.work_directory,
                    .kill_wait = allocation_.kill_wait};
    const auto label_width = std::to_string(std::stoi(spec.environment["SLURM_NTASKS"]) - 1).size();
    int rank = 0;
    for (std::size_t node_id = 0; node_id < placements.size(); ++node_id) {
      const auto& [node, task_count] = placements[node_id];
      spec.node = node->traits;
      spec.environment["SLURM_NODEID"] = std::to_string(node_id);
      spec.environment["SLURM_CPUS_ON_NODE"] = std::to_string(node->cpus);
      if (node->is_powered_off) report_node_failure(spec.node.name);
      for (int local_id = 0; local_id < task_count; ++local_id, ++rank) {
        spec.environment["SLURM_PROCID"] = std::to_string(rank);
        spec.environment["SLURM_LOCALID"] = std::to_string(local_id);
        if (!node->is_powered_off) start_task(spec, options_.label ? fmt::format("{:{}}: ", rank, label_width) : "");
      }
    }
    start_input_forwarder();
    std::vector<TaskInfo> infos;
    for (const auto& task : tasks_) infos.push_back(task.info);
    return infos;
  }

  // Forwards output until all tasks have exited, and returns the exit status of srun.
  int wait_for_tasks() {
    constexpr int kPollTimeoutMs = 100;
    while (true) {
      if (should_abort_ || get_interrupt_count() > 0) signal_tasks(should_abort_ ? kKillSignal : kTerminateSignal);
      std::vector<pollfd> sources;
      for (const auto& task : tasks_) {
        for (const auto& output : task.outputs) sources.push_back({.fd = output.source.get(), .events = POLLIN});
      }
      if (std::ranges::all_of(sources, [](const pollfd& source) { return source.fd < 0; })) break;
      poll(sources.data(), sources.size(), kPollTimeoutMs);
      for (std::size_t index = 0; index < sources.size(); ++index) {
        if (sources[index].revents == 0) continue;
        auto& outputs = tasks_[index / 2].outputs;
        outputs.at(index % 2).forward_lines();
        // The supervisor keeps both pipes open until it exits.
        if (!outputs[0].source && !outputs[1].source) reap_task(index / 2);
      }
    }
    if (input_forwarder_pid_ > 0) kill(input_forwarder_pid_, SIGKILL);
    return exit_status_;
  }

 private:
  [[nodiscard]] Environment make_step_environment(const std::vector<TaskPlacement>& placements) const {
    auto environment = get_current_environment();
    for (const auto& [name, value] : allocation_.submitted_variables) {
      environment.erase(name);
      if (value) environment[name] = *value;
    }
    Strings node_names;
    std::vector<int> task_counts;
    int total_task_count = 0;
    for (const auto& [node, task_count] : placements) {
      node_names.push_back(node->traits.name);
      task_counts.push_back(task_count);
      total_task_count += task_count;
    }
    environment["SLURM_STEP_ID"] = environment["SLURM_STEPID"] = std::to_string(allocation_.step_id);
    environment["SLURM_STEP_NODELIST"] = compress_hosts_in_order(node_names);
    environment["SLURM_STEP_NUM_NODES"] = environment["SLURM_NNODES"] = std::to_string(node_names.size());
    environment["SLURM_STEP_TASKS_PER_NODE"] = environment["SLURM_TASKS_PER_NODE"] = compress_counts(task_counts);
    environment["SLURM_STEP_NUM_TASKS"] = environment["SLURM_NTASKS"] = environment["SLURM_NPROCS"] =
        std::to_string(total_task_count);
    if (options_.cpus_per_task > 0) environment["SLURM_CPUS_PER_TASK"] = std::to_string(options_.cpus_per_task);
    return environment;
  }

  void start_task(LaunchSpec& spec, const std::string& label) {
    const auto& job_id = spec.environment["SLURM_JOB_ID"];
    const std::map<char, std::string> values = {{'j', job_id},
                                                {'s', std::to_string(allocation_.step_id)},
                                                {'J', fmt::format("{}.{}", job_id, allocation_.step_id)},
                                                {'N', spec.node.name},
                                                {'n', spec.environment["SLURM_NODEID"]},
                                                {'t', spec.environment["SLURM_PROCID"]}};
    const auto resolve_path = [&](const std::string& pattern) {
      return pattern == "none" ? "/dev/null" : expand_file_pattern(pattern, values);
    };
    spec.stdout_path = resolve_path(options_.stdout_pattern);
    spec.stderr_path = resolve_path(options_.stderr_pattern);
    Pipe input;
    Pipe output;
    Pipe error;
    spec.streams = {input.reader.get(), output.writer.get(), error.writer.get()};
    const pid_t pid = start_step_supervisor(spec);
    if (options_.input != "none") input_writers_.push_back(std::move(input.writer));
    tasks_.push_back(
        {.info = {.node_name = spec.node.name, .supervisor_pid = pid},
         .outputs = {TaskOutput{.source = std::move(output.reader), .target_fd = STDOUT_FILENO, .label = label},
                     TaskOutput{.source = std::move(error.reader), .target_fd = STDERR_FILENO, .label = label}}});
  }

  // Copies the whole input to every task. A child process does this, because a write blocks if a task does not read.
  void start_input_forwarder() {
    const bool is_file = !options_.input.empty() && options_.input != "all" && options_.input != "none";
    const FileDescriptor file = is_file ? open_file(options_.input, O_RDONLY) : FileDescriptor();
    if (input_writers_.empty()) return;
    input_forwarder_pid_ = fork();
    if (input_forwarder_pid_ == 0) {
      close(STDOUT_FILENO);
      close(STDERR_FILENO);
      signal(SIGPIPE, SIG_IGN);
      signal(SIGTERM, SIG_DFL);
      for (std::string text; read_chunk(is_file ? file.get() : STDIN_FILENO, text); text.clear()) {
        std::erase_if(input_writers_,
                      [&](const FileDescriptor& writer) { return write(writer.get(), text.data(), text.size()) < 0; });
      }
      _exit(0);
    }
    input_writers_.clear();
  }

  void signal_tasks(int signal_number) const {
    for (const auto& task : tasks_) {
      if (task.info.supervisor_pid > 0) kill(task.info.supervisor_pid, signal_number);
    }
  }

  void report_node_failure(const std::string& node_name) {
    fmt::print(stderr, "srun: error: Node failure on {}\n", node_name);
    exit_status_ = std::max(exit_status_, 1);
    if (!options_.no_kill) should_abort_ = true;
  }

  void reap_task(std::size_t index) {
    auto& task = tasks_[index].info;
    int status = 0;
    while (waitpid(task.supervisor_pid, &status, 0) < 0 && errno == EINTR) {
    }
    task.supervisor_pid = 0;
    if (status == 0) return;
    if (WIFSIGNALED(status) && WTERMSIG(status) == kPowerOffSignal) {
      report_node_failure(task.node_name);
      return;
    }
    fmt::print(
        stderr, "srun: error: {}: task {}: {}\n", task.node_name, index,
        WIFEXITED(status) ? fmt::format("Exited with exit code {}", WEXITSTATUS(status)) : strsignal(WTERMSIG(status)));
    exit_status_ = std::max(exit_status_, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    if (options_.kill_on_bad_exit) should_abort_ = true;
  }

  const SrunOptions& options_;
  const StepAllocation& allocation_;
  std::vector<RunningTask> tasks_;
  std::vector<FileDescriptor> input_writers_;
  pid_t input_forwarder_pid_ = 0;
  int exit_status_ = 0;
  bool should_abort_ = false;
};

}  // namespace

int run_srun(int argc, char** argv) {
  const auto options = parse_srun_options(argc, argv);
  const auto parsed_job_id = parse_integer(get_variable("SLURM_JOB_ID"));
  auto controller = Connection::try_connect(get_variable("MOCK_SLURM_STATE"));
  if (!parsed_job_id || !controller) throw UsageError("the mock's srun works only inside a mock job");
  controller->cluster_name = get_variable("SLURM_CLUSTER_NAME");
  const auto job_id = static_cast<std::uint32_t>(*parsed_job_id);
  const auto allocation = controller->call<StepAllocation>("create_step", job_id);

  rlimit descriptor_limit{};
  getrlimit(RLIMIT_NOFILE, &descriptor_limit);
  descriptor_limit.rlim_cur = descriptor_limit.rlim_max;  // each task needs three descriptors
  setrlimit(RLIMIT_NOFILE, &descriptor_limit);
  install_interrupt_handlers();

  if (const auto prolog = get_variable("SLURM_PROLOG"); !prolog.empty()) {
    run_command({.argv = {prolog}, .environment = get_current_environment(), .timeout = std::chrono::minutes(1)});
  }

  StepRunner runner(options, allocation);
  const StepInfo step{.id = {.job_id = job_id, .step_id = allocation.step_id},
                      .name = options.name,
                      .tasks = runner.start_tasks(place_tasks(options, allocation)),
                      .srun_pid = getpid()};
  controller->call("start_step", step);
  controller.reset();
  return runner.wait_for_tasks();
}

}  // namespace mock_slurm
