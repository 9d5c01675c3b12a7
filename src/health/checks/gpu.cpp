// The `gpu` check: the count, memory errors, throttling and stray processes of NVIDIA GPUs.
#include <algorithm>
#include <numeric>
#include <thread>

#include "../check_registry.h"
#include "../nvml.h"

namespace slurm_rt::health {
namespace {

struct Gpu {
  const Nvml& nvml;
  Nvml::Device device;
  std::string name;  // "GPU 0"
};

void check_gpu_ecc_errors(const Gpu& gpu, bool uncorrected, const Range& range, CheckExecution& execution) {
  if (!range.is_set()) return;
  const auto count = gpu.nvml.read_ecc_error_count(gpu.device, uncorrected);
  if (!count || range.contains(*count)) return;
  execution.check_count(fmt::format("{}corrected ECC errors on {}", uncorrected ? "un" : "", gpu.name), *count, range);
}

void check_gpu_remapping(const Gpu& gpu, CheckExecution& execution) {
  const auto status = gpu.nvml.read_remapping_status(gpu.device);
  if (!status) return;
  if (status->has_failed) execution.report_failure("{} has failed to remap a memory row", gpu.name);
  if (status->is_pending) execution.report_failure("{} needs a reset to remap bad memory", gpu.name);
}

void check_gpu_throttling(const Gpu& gpu, CheckExecution& execution) {
  constexpr auto kHardwareReasons = Nvml::kHardwareSlowdown | Nvml::kHardwareThermal | Nvml::kPowerBrake;
  std::uint64_t reasons = gpu.nvml.read_throttle_reasons(gpu.device);
  // A healthy GPU briefly reports a slowdown while it changes its clocks, so a reason must be in three samples.
  for (int retry = 0; retry < 2 && (reasons & kHardwareReasons) != 0; ++retry) {
    std::this_thread::sleep_for(Duration(100));
    reasons &= gpu.nvml.read_throttle_reasons(gpu.device);
  }
  if ((reasons & Nvml::kHardwareThermal) != 0) {
    execution.report_failure("{} is slowed by overheating", gpu.name);
  } else if ((reasons & Nvml::kPowerBrake) != 0) {
    execution.report_failure("{} is slowed by its power brake", gpu.name);
  } else if ((reasons & Nvml::kHardwareSlowdown) != 0) {
    execution.report_failure("{} is slowed by its hardware", gpu.name);
  } else if ((reasons & Nvml::kSoftwareThermal) != 0) {
    execution.report_finding(CheckStatus::warn, gpu.name + " is slowed by software thermal throttling");
  }
}

void check_gpu_processes(const Gpu& gpu, CheckExecution& execution) {
  const auto make_process = [&](unsigned pid) { return Process(execution.kernel_files, static_cast<pid_t>(pid)); };
  const auto is_stray = [&](unsigned pid) {
    Process process = make_process(pid);
    return process.is_user_process(kDefaultMinUserId) && !process.is_in_job();
  };
  const auto pids = gpu.nvml.list_process_ids(gpu.device);
  if (std::ranges::none_of(pids, is_stray)) return;
  std::this_thread::sleep_for(Duration(500));  // the process may be exiting
  for (const unsigned pid : pids) {
    if (!is_stray(pid)) continue;
    execution.report_failure("{} is on {} but in no job", make_process(pid).format_description(), gpu.name);
  }
}

// Returns the GPUs of the job if all of them exist, and otherwise every GPU.
std::vector<unsigned> select_gpu_indices(const CheckContext& context, unsigned gpu_count) {
  const auto is_valid_index = [&](unsigned index) { return index < gpu_count; };
  if (context.job_gpus && std::ranges::all_of(*context.job_gpus, is_valid_index)) return *context.job_gpus;
  std::vector<unsigned> indices(gpu_count);
  std::ranges::iota(indices, 0U);
  return indices;
}

class GpuCheck final : public CheckType {
 public:
  explicit GpuCheck(CheckReader& reader) {
    library_ = reader.table.read_parsed("library", parse_absolute_path).value_or("libnvidia-ml.so.1");
    count_ = reader.read_range("count");
    corrected_ = reader.read_range("corrected");
    uncorrected_ = reader.read_range("uncorrected").with_default(kAtMostZero);
    checks_remapping_ = reader.table.read_boolean("remapping").value_or(true);
    checks_throttling_ = reader.table.read_boolean("throttling").value_or(true);
    checks_processes_ = reader.table.read_boolean("stray_processes").value_or(false);
  }

  // Without persistence mode, the driver takes seconds to initialize each GPU.
  [[nodiscard]] Duration get_default_timeout() const override { return std::chrono::seconds(30); }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the NVIDIA driver");
    if (execution.context.job_gpus && execution.context.job_gpus->empty() && !count_.is_set()) {
      execution.is_partial = true;
      execution.report_pass("the job has no GPUs");
      return;
    }
    try {
      const Nvml nvml(library_);
      const unsigned gpu_count = nvml.count_devices();
      execution.check_count("GPUs", gpu_count, count_.with_default(kAtLeastOne));
      const auto indices = select_gpu_indices(execution.context, gpu_count);
      execution.is_partial = indices.size() < gpu_count;
      for (const unsigned index : indices) check_gpu(nvml, index, execution);
      execution.report_pass(fmt::format("{} examined", indices.size()));
    } catch (const GpuFault& fault) {
      execution.report_failure("no usable GPU: {}", fault.what());
    }
  }

 private:
  void check_gpu(const Nvml& nvml, unsigned index, CheckExecution& execution) const {
    const std::string name = fmt::format("GPU {}", index);
    execution.set_wait_target(name);
    try {
      const Gpu gpu{.nvml = nvml, .device = nvml.get_device(index), .name = name};
      check_gpu_ecc_errors(gpu, /*uncorrected=*/true, uncorrected_, execution);
      check_gpu_ecc_errors(gpu, /*uncorrected=*/false, corrected_, execution);
      if (checks_remapping_) check_gpu_remapping(gpu, execution);
      if (checks_throttling_) check_gpu_throttling(gpu, execution);
      if (checks_processes_) check_gpu_processes(gpu, execution);
    } catch (const GpuFault& fault) {
      execution.report_failure("{}: {}", name, fault.what());
    } catch (const SystemError& error) {
      execution.report_unknown(fmt::format("{}: {}", name, error.what()));
    }
  }

  std::string library_;
  Range count_, corrected_, uncorrected_;
  bool checks_remapping_, checks_throttling_, checks_processes_;
};

}  // namespace

std::unique_ptr<CheckType> read_gpu_check(CheckReader& reader) {
  return std::make_unique<GpuCheck>(reader);
}

}  // namespace slurm_rt::health
