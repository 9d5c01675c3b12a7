#include "nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace slurm_rt::health {
namespace {

// From nvml.h.
enum NvmlReturnCode {
  kSuccess = 0,
  kNotSupported = 3,
  kInsufficientSize = 7,
  kInsufficientPower = 8,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kInterruptIssue = 11,
  kLibraryNotFound = 12,
  kFunctionNotFound = 13,
  kCorruptedInforom = 14,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kVersionMismatch = 18,
  kDeprecated = 26,
  kGpuNotFound = 28,
  kDriverError = 999
};

// Other errors, such as a failed allocation or a cgroup that hides the device, are not faults of the node.
constexpr auto kFaultCodes =
    std::to_array<int>({kInsufficientPower, kDriverNotLoaded, kTimeout, kInterruptIssue, kLibraryNotFound,
                        kCorruptedInforom, kGpuIsLost, kResetRequired, kVersionMismatch, kGpuNotFound, kDriverError});

struct NvmlProcessInfo {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace

template <class... Args>
int Nvml::call_function(const char* name, Args... args) const {
  const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
  return function == nullptr ? kFunctionNotFound : function(args...);
}

template <class... Args>
bool Nvml::call_if_supported(const char* name, Args... args) const {
  return check_return_code(name, call_function(name, args...));
}

// Returns false if the driver or the GPU does not support the function `name`. Throws for any other error.
bool Nvml::check_return_code(const char* name, int code) const {
  if (code == kSuccess) return true;
  if (code == kNotSupported || code == kFunctionNotFound || code == kDeprecated) return false;
  const auto get_error_string = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
  const std::string text = get_error_string != nullptr ? get_error_string(code) : fmt::format("error {}", code);
  if (!std::ranges::contains(kFaultCodes, code)) throw SystemError("{}: {}", name, text);
  throw GpuFault("{}", text);
}

// The library is never unloaded, because it starts threads.
Nvml::Nvml(const std::string& library) : library_(dlopen(library.c_str(), RTLD_LAZY)) {
  if (library_ == nullptr) throw GpuFault("{}", dlerror());
  if (!call_if_supported("nvmlInit_v2")) throw SystemError("{} is not NVIDIA's management library", library);
}

Nvml::~Nvml() {
  static_cast<void>(call_function("nvmlShutdown"));
}

unsigned Nvml::count_devices() const {
  unsigned count = 0;
  if (!call_if_supported("nvmlDeviceGetCount_v2", &count)) throw SystemError("this NVML cannot count GPUs");
  return count;
}

Nvml::Device Nvml::get_device(unsigned index) const {
  Device device = nullptr;
  if (!call_if_supported("nvmlDeviceGetHandleByIndex_v2", index, &device))
    throw SystemError("this NVML cannot open a GPU");
  return device;
}

std::optional<double> Nvml::read_ecc_error_count(Device device, bool uncorrected) const {
  constexpr int kVolatile = 0;
  unsigned long long count = 0;
  if (!call_if_supported("nvmlDeviceGetTotalEccErrors", device, uncorrected ? 1 : 0, kVolatile, &count))
    return std::nullopt;
  return static_cast<double>(count);
}

std::optional<Nvml::RemappingStatus> Nvml::read_remapping_status(Device device) const {
  unsigned corrected_rows = 0;
  unsigned uncorrected_rows = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (call_if_supported("nvmlDeviceGetRemappedRows", device, &corrected_rows, &uncorrected_rows, &pending, &failed) ||
      call_if_supported("nvmlDeviceGetRetiredPagesPendingStatus", device, &pending)) {
    return RemappingStatus{.is_pending = pending != 0, .has_failed = failed != 0};
  }
  return std::nullopt;
}

std::uint64_t Nvml::read_throttle_reasons(Device device) const {
  unsigned long long reasons = 0;
  // The second is the older name, which NVML 13 deprecates.
  const bool is_supported = call_if_supported("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons) ||
                            call_if_supported("nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons);
  return is_supported ? reasons : 0;
}

std::set<unsigned> Nvml::list_process_ids(Device device) const {
  std::set<unsigned> ids;
  const auto add_processes = [&](const char* function_name) {
    std::vector<NvmlProcessInfo> processes;
    unsigned count = 512;
    int code = kInsufficientSize;
    for (int attempt = 0; attempt < 3 && code == kInsufficientSize; ++attempt) {
      count *= 2;  // more processes may start before the call
      processes.resize(count);
      code = call_function(function_name, device, &count, processes.data());
    }
    if (!check_return_code(function_name, code)) return false;
    for (unsigned i = 0; i < count; ++i) ids.insert(processes.at(i).pid);
    return true;
  };
  if (!add_processes("nvmlDeviceGetComputeRunningProcesses_v2"))
    throw SystemError("this NVML cannot list a GPU's processes");
  add_processes("nvmlDeviceGetGraphicsRunningProcesses_v2");
  add_processes("nvmlDeviceGetMPSComputeRunningProcesses_v2");
  return ids;
}

}  // namespace slurm_rt::health
