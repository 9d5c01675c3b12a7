// A fake libnvidia-ml.so.1. A test copies it into a directory, and sets each value with a file in that directory that
// contains an integer: "count", or "3.uncorrected" for GPU 3. A value without a file is 0.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <string>
#include <utility>

namespace {

constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;
constexpr int kInsufficientSize = 7;
constexpr int kDriverNotLoaded = 9;
constexpr int kFunctionNotFound = 13;
constexpr int kGpuIsLost = 15;
constexpr int kDeprecated = 26;

long read_value(const std::string& name) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&read_value), &library);
  const std::string path = library.dli_fname;
  long value = 0;
  std::ifstream(path.substr(0, path.rfind('/') + 1) + name) >> value;
  return value;
}

// `gpu` is a device handle, which is the GPU's index plus 1.
long read_gpu_value(std::uintptr_t gpu, const char* name) {
  return read_value(std::to_string(gpu - 1) + "." + name);
}

struct ProcessInfo {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

const char* nvmlErrorString(int code) {
  if (code == kGpuIsLost) return "GPU is lost";
  if (code == kDriverNotLoaded) return "Driver Not Loaded";
  return code == kNoPermission ? "Insufficient Permissions" : "Other";
}

int nvmlInit_v2() {
  if (read_value("crash") != 0) _exit(1);
  return static_cast<int>(read_value("init"));
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = read_value("count");
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, std::uintptr_t* gpu) {
  *gpu = index + 1;
  while (read_gpu_value(*gpu, "hang") != 0) pause();
  return static_cast<int>(read_gpu_value(*gpu, "error"));
}

int nvmlDeviceGetTotalEccErrors(std::uintptr_t gpu, int uncorrected, int /*counter*/, unsigned long long* count) {
  *count = read_gpu_value(gpu, uncorrected != 0 ? "uncorrected" : "corrected");
  return read_gpu_value(gpu, "no_ecc") != 0 ? kNotSupported : 0;
}

int nvmlDeviceGetRemappedRows(std::uintptr_t gpu, unsigned* /*corrected*/, unsigned* /*uncorrected*/, unsigned* pending,
                              unsigned* failed) {
  if (read_gpu_value(gpu, "old") != 0) return kNotSupported;
  *pending = read_gpu_value(gpu, "remap_pending");
  *failed = read_gpu_value(gpu, "remap_failed");
  return 0;
}

int nvmlDeviceGetRetiredPagesPendingStatus(std::uintptr_t gpu, unsigned* pending) {
  *pending = read_gpu_value(gpu, "pages_pending");
  return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(std::uintptr_t gpu, unsigned long long* reasons) {
  *reasons = read_gpu_value(gpu, "throttle");
  return read_gpu_value(gpu, "old") != 0 ? kFunctionNotFound : 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(std::uintptr_t gpu, unsigned long long* reasons) {
  *reasons = read_gpu_value(gpu, "throttle");
  return read_gpu_value(gpu, "old") != 0 ? 0 : kDeprecated;
}

// Reports "others" entries with pid 1, followed by the process "pid". Reports none if "pid" is 0.
int nvmlDeviceGetComputeRunningProcesses_v2(std::uintptr_t gpu, unsigned* count, ProcessInfo* processes) {
  const auto pid = static_cast<unsigned>(read_gpu_value(gpu, "pid"));
  const unsigned capacity = std::exchange(*count, pid != 0 ? read_gpu_value(gpu, "others") + 1 : 0);
  if (capacity < *count) return kInsufficientSize;
  for (unsigned index = 0; index < *count; ++index) processes[index] = {.pid = index + 1 < *count ? 1 : pid};
  return 0;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(std::uintptr_t gpu, unsigned* count, ProcessInfo* processes) {
  processes[0] = {.pid = static_cast<unsigned>(read_gpu_value(gpu, "drawing"))};
  *count = processes[0].pid != 0 ? 1 : 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
