// Reads devices from sysfs, for the checks and for the check generator.
#pragma once

#include "slurm_rt/health/kernel_files.h"

namespace slurm_rt::health {

struct InfinibandPort {
  std::string name;            // "mlx5_0:1"
  std::string directory;       // ends in a slash
  std::string state;           // "ACTIVE, LinkUp"
  std::optional<double> rate;  // in Gb/s

  [[nodiscard]] bool is_active() const { return state == "ACTIVE, LinkUp"; }
};

struct PciDevice {
  std::string address;
  std::string directory;     // ends in a slash
  std::string id;            // "10de:2330"
  std::string device_class;  // "0302"
};

struct LinkState {
  std::string operstate;  // empty if the interface does not exist
  bool is_up = false;
};

std::vector<InfinibandPort> list_infiniband_ports(const KernelFiles& kernel_files);
// Omits virtual functions, which have no link.
std::vector<PciDevice> list_pci_devices(const KernelFiles& kernel_files);
// Counts only the live controllers that are attached by PCIe.
int count_nvme_controllers(const KernelFiles& kernel_files);
// `directory` is "/sys/class/net/INTERFACE/".
LinkState read_link_state(const KernelFiles& kernel_files, const std::string& directory);

}  // namespace slurm_rt::health
