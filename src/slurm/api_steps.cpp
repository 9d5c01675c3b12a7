// Loads the resource usage of running steps. No declared function reads CPU time or memory from a step's accounting
// data, so this file packs it with functions that libslurm exports but does not declare, and parses the bytes.

#include <algorithm>
#include <span>

#include "api.h"
#include "reply.h"
#include "slurm_rt/base/hostlist.h"

extern "C" {
void* slurm_xcalloc(size_t count, size_t size, bool clear, bool may_fail, const char* file, int line, const char* func);
void* slurm_create_buf(char* data, uint32_t size);
void slurm_jobacctinfo_pack(jobacctinfo_t* usage, uint16_t rpc_version, uint16_t protocol_type, void* buffer);
void slurm_free_buf(void* buffer);
}

namespace slurm_rt::api {
namespace {

// Reads big-endian fields. A read past the end returns zero, and is_valid() is false from then on.
class PackedReader {
 public:
  explicit PackedReader(std::string_view bytes) : unread_(bytes) {}

  std::uint64_t read_integer(std::size_t width) {
    std::uint64_t value = 0;
    for (const char byte : read_bytes(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::vector<std::uint64_t> read_array(std::size_t width) {
    std::vector<std::uint64_t> values;
    for (auto count = read_integer(4); count > 0 && is_valid_; --count) values.push_back(read_integer(width));
    return values;
  }

  std::string_view read_bytes(std::size_t size) {
    is_valid_ = is_valid_ && size <= unread_.size();
    const auto bytes = unread_.substr(0, is_valid_ ? size : 0);
    unread_.remove_prefix(bytes.size());
    return bytes;
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }

 private:
  std::string_view unread_;
  bool is_valid_ = true;
};

void read_usage(PackedReader packed, StepUsage& usage) {
  constexpr std::uint64_t kCpuTres = 1;
  constexpr std::uint64_t kMemoryTres = 2;
  if (packed.read_integer(1) == 0) return;
  packed.read_bytes(8 + 4 + 8 + 4 + 4 + 8);  // user and system time, which omit running children; frequency; energy
  const auto tres_ids = packed.read_array(4);
  for (auto record_count = packed.read_integer(4); record_count > 0 && record_count != NO_VAL && packed.is_valid();
       --record_count) {
    packed.read_bytes(8 + 8 + 4);
    packed.read_bytes(packed.read_integer(4));
    packed.read_bytes(packed.read_integer(4));
  }
  for (int skipped = 0; skipped < 6; ++skipped) packed.read_array(8);  // maxima and minima, with node and task
  const auto totals = packed.read_array(8);
  if (!packed.is_valid() || totals.size() != tres_ids.size()) return;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] >= NO_VAL64) continue;
    if (tres_ids[i] == kCpuTres) usage.cpu_seconds = static_cast<double>(totals[i]) / 1000;
    if (tres_ids[i] == kMemoryTres) usage.rss_bytes = totals[i];
  }
}

void add_usage(jobacctinfo_t* accounting, StepUsage& usage) {
  constexpr std::uint32_t kBufferSize = 1 << 20;  // so large that packing never reallocates
  constexpr std::uint16_t kDatabaseProtocol = 1;
  if (accounting == nullptr || release::kUsageProtocol == 0) return;
  auto* bytes = static_cast<char*>(slurm_xcalloc(1, kBufferSize, true, false, __FILE__, __LINE__, "add_usage"));
  void* buffer = slurm_create_buf(bytes, kBufferSize);
  slurm_jobacctinfo_pack(accounting, release::kUsageProtocol, kDatabaseProtocol, buffer);
  read_usage(PackedReader({bytes, kBufferSize}), usage);
  slurm_free_buf(buffer);
}

std::string format_step_name(std::uint32_t id) {
  if (id == SLURM_BATCH_SCRIPT) return "batch";
  if (id == SLURM_EXTERN_CONT) return "extern";
  return std::to_string(id);
}

// Appends one row for each node of `step`. The row of a node that does not respond has no usage values.
void add_step_rows(job_step_info_t& step, std::vector<StepUsage>& rows) {
  if (copy_string(step.nodes).empty()) return;
  std::map<std::string, std::size_t> row_index_by_node;
  for (auto& node : expand_hostlist(step.nodes)) {
    row_index_by_node[node] = rows.size();
    rows.push_back(
        {.job_id = step.step_id.job_id, .step = format_step_name(step.step_id.step_id), .node = std::move(node)});
  }
  job_step_stat_response_msg_t* reply = nullptr;
  // A failed call may still return the usage of some nodes.
  slurm_job_step_stat(&step.step_id, step.nodes, step.start_protocol_ver, &reply);
  if (reply == nullptr) return;
  for (const auto* stat : get_list_items<job_step_stat_t>(reply->stats_list)) {
    const auto row = row_index_by_node.find(stat->step_pids != nullptr ? copy_string(stat->step_pids->node_name) : "");
    if (row == row_index_by_node.end() || stat->return_code != 0) continue;
    rows[row->second].tasks = stat->num_tasks;
    add_usage(stat->jobacct, rows[row->second]);
  }
  slurm_job_step_stat_response_msg_free(reply);
}

}  // namespace

std::vector<StepUsage> load_step_usage(const std::uint32_t& job_id) {
  const auto reply = load_reply("list the steps", slurm_free_job_step_info_response_msg,
                                [&](auto** out) { return release::get_job_steps(job_id, out); });
  std::vector<StepUsage> rows;
  for (auto& step : std::span(reply->job_steps, reply->job_step_count)) add_step_rows(step, rows);
  return rows;
}

}  // namespace slurm_rt::api
