// A wrapper of NVIDIA's management library (NVML). It is loaded at run time, so nodes without GPUs do not need it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "slurm_rt/base/error.h"

namespace slurm_rt::health {

// A fault of the driver or a GPU. Other errors, such as a denied permission, are SystemError.
class GpuFault : public Error {
 public:
  using Error::Error;
};

// Every call can block, or throw GpuFault or SystemError. A query that the GPU does not support returns nullopt.
class Nvml {
 public:
  using Device = void*;

  struct RemappingStatus {
    bool is_pending;
    bool has_failed;
  };

  static constexpr std::uint64_t kHardwareSlowdown = 0x8;
  static constexpr std::uint64_t kSoftwareThermal = 0x20;
  static constexpr std::uint64_t kHardwareThermal = 0x40;
  static constexpr std::uint64_t kPowerBrake = 0x80;

  explicit Nvml(const std::string& library);
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  [[nodiscard]] unsigned count_devices() const;
  [[nodiscard]] Device get_device(unsigned index) const;
  // Counts the errors since the driver was loaded.
  [[nodiscard]] std::optional<double> read_ecc_error_count(Device device, bool uncorrected) const;
  // Returns the status of row remapping or, before Ampere, of page retirement.
  [[nodiscard]] std::optional<RemappingStatus> read_remapping_status(Device device) const;
  [[nodiscard]] std::uint64_t read_throttle_reasons(Device device) const;
  [[nodiscard]] std::set<unsigned> list_process_ids(Device device) const;

 private:
  template <class... Args>
  int call_function(const char* name, Args... args) const;
  template <class... Args>
  bool call_if_supported(const char* name, Args... args) const;
  [[nodiscard]] bool check_return_code(const char* name, int code) const;

  void* library_;
};

}  // namespace slurm_rt::health
