// The libslurm functions for steps and their usage, including the functions that serialize the usage, which libslurm
// exports but does not declare.
#include <array>

#include "library/library.h"
#include "slurm_rt/base/hostlist.h"

namespace mock_slurm {
namespace {

// The mock's definition of the opaque jobacctinfo_t.
struct AccountingInfo {
  std::uint64_t cpu_ms, rss_bytes;
};

// Has the layout of the first members of Slurm's buf_t. Integers are big-endian.
struct PackBuffer {
  std::uint32_t magic;
  char* head;
  std::uint32_t size, used_size;

  template <class Number>
  void pack(Number number) {
    for (int byte = sizeof number - 1; byte >= 0 && used_size < size; --byte) {
      head[used_size++] = static_cast<char>(static_cast<std::uint64_t>(number) >> (8 * byte));
    }
  }

  void pack_string(std::string_view text) {
    pack<std::uint32_t>(text.empty() ? 0 : text.size() + 1);
    for (const char character : text) pack(character);
    if (!text.empty()) pack('\0');
  }
};

void fill_step_record(job_step_info_t& record, const StepInfo& step, Arena& arena) {
  Strings nodes;
  for (const auto& task : step.tasks) {
    if (nodes.empty() || nodes.back() != task.node_name) nodes.push_back(task.node_name);
  }
  record.step_id.job_id = step.id.job_id;
  record.step_id.step_id = step.id.step_id;
  record.step_id.step_het_comp = record.array_task_id = NO_VAL;
  record.name = arena.copy_string(step.name);
  record.nodes = arena.copy_string(compress_hosts_in_order(nodes));
  record.num_tasks = step.tasks.size();
  record.srun_pid = step.srun_pid;
  record.state = JOB_RUNNING;
  record.start_time = step.start_time;
  record.run_time = time(nullptr) - step.start_time;
  record.time_limit = INFINITE;
}

job_step_stat_t* make_usage_record(const StepUsage& usage, Arena& arena) {
  auto* accounting = arena.allocate<AccountingInfo>();
  *accounting = {.cpu_ms = usage.cpu_ms, .rss_bytes = usage.rss_bytes};
  auto* record = arena.allocate<job_step_stat_t>();
  record->jobacct = reinterpret_cast<jobacctinfo_t*>(accounting);
  record->num_tasks = usage.task_count;
  record->step_pids = arena.allocate<job_step_pids_t>();
  record->step_pids->node_name = arena.copy_string(usage.node_name);
  record->step_pids->pid_cnt = usage.pids.size();
  record->step_pids->pid = arena.allocate<std::uint32_t>(usage.pids.size());
  std::ranges::copy(usage.pids, record->step_pids->pid);
  return record;
}

}  // namespace

MOCK_EXPORT int slurm_get_job_steps(MOCK_STEP_QUERY_PARAMETERS, job_step_info_response_msg_t** reply,
                                    uint16_t /*flags*/) {
  return run_api_call([&] {
    const auto steps = get_controller().call<std::vector<StepInfo>>("load_steps", MOCK_STEP_QUERY);
    auto& arena = Arena::create(*reply);
    (*reply)->job_step_count = steps.size();
    (*reply)->job_steps = arena.make_records(steps, fill_step_record);
  });
}

MOCK_EXPORT void slurm_free_job_step_info_response_msg(job_step_info_response_msg_t* reply) {
  Arena::release(reply);
}

// Unlike the other functions, this returns its error code. With an error, `reply` may still hold a partial result.
MOCK_EXPORT int slurm_job_step_stat(slurm_step_id_t* step, char* /*node_list*/, uint16_t /*protocol*/,
                                    job_step_stat_response_msg_t** reply) {
  auto& arena = Arena::create(*reply);
  (*reply)->step_id = *step;
  int error_code = 0;
  try {
    const StepId query{.job_id = step->job_id, .step_id = step->step_id};
    const auto usages = get_controller().call<std::vector<StepUsage>>("stat_step", query);
    (*reply)->stats_list = slurm_list_create(nullptr);
    for (const auto& usage : usages) {
      error_code = std::max(error_code, usage.error_code);
      if (usage.error_code == 0) slurm_list_append((*reply)->stats_list, make_usage_record(usage, arena));
    }
  } catch (const SlurmError& error) {
    error_code = error.code;
  }
  return error_code;
}

MOCK_EXPORT void slurm_job_step_stat_response_msg_free(void* reply) {
  const auto* message = static_cast<job_step_stat_response_msg_t*>(reply);
  if (message != nullptr && message->stats_list != nullptr) slurm_list_destroy(message->stats_list);
  Arena::release(reply);
}

MOCK_EXPORT void* slurm_xcalloc(size_t count, size_t size, bool /*clear*/, bool /*may_fail*/, const char* /*file*/,
                                int /*line*/, const char* /*function*/) {
  return std::calloc(count, size);
}

MOCK_EXPORT void* slurm_create_buf(char* data, uint32_t size) {
  return new PackBuffer{.head = data, .size = size};
}

MOCK_EXPORT void slurm_free_buf(void* buffer) {
  const std::unique_ptr<PackBuffer> owned(static_cast<PackBuffer*>(buffer));
  if (owned) std::free(owned->head);
}

MOCK_EXPORT void slurm_jobacctinfo_pack(jobacctinfo_t* usage, uint16_t /*version*/, uint16_t /*type*/, void* buffer) {
  constexpr std::array kTresNames = {"cpu", "mem", "energy"};  // the TRES ids start at 1
  constexpr int kArrayCount = 14;
  constexpr std::array kUsageArrayIndexes = {0, 3, 6};  // tres_usage_in_max, _min and _tot

  auto& output = *static_cast<PackBuffer*>(buffer);
  output.pack<std::uint8_t>(usage != nullptr ? 1 : 0);
  if (usage == nullptr) return;
  const auto& accounting = *reinterpret_cast<AccountingInfo*>(usage);
  for (const auto seconds : {accounting.cpu_ms / 1000, std::uint64_t{0}}) {  // user, then system
    output.pack(seconds);
    output.pack<std::uint32_t>(0);
  }
  output.pack<std::uint32_t>(0);  // frequency
  output.pack<std::uint64_t>(0);  // energy
  output.pack<std::uint32_t>(kTresNames.size());
  for (std::uint32_t id = 1; id <= kTresNames.size(); ++id) output.pack(id);
  output.pack<std::uint32_t>(kTresNames.size());
  for (std::uint32_t id = 1; id <= kTresNames.size(); ++id) {
    output.pack<std::uint64_t>(0);
    output.pack<std::uint64_t>(0);
    output.pack(id);
    output.pack_string("");
    output.pack_string(kTresNames.at(id - 1));
  }
  for (int index = 0; index < kArrayCount; ++index) {
    const auto values = std::ranges::contains(kUsageArrayIndexes, index) ? accounting : AccountingInfo{};
    output.pack<std::uint32_t>(kTresNames.size());
    for (const auto value : {values.cpu_ms, values.rss_bytes, std::uint64_t{0}}) output.pack(value);
  }
}

}  // namespace mock_slurm
