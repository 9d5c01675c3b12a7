#include "devices.h"

#include "slurm_rt/base/error.h"

namespace slurm_rt::health {

std::vector<InfinibandPort> list_infiniband_ports(const KernelFiles& kernel_files) {
  std::vector<InfinibandPort> ports;
  for (const auto& device : kernel_files.list_directory("/sys/class/infiniband")) {
    for (const auto& number : kernel_files.list_directory(fmt::format("/sys/class/infiniband/{}/ports", device))) {
      const std::string directory = fmt::format("/sys/class/infiniband/{}/ports/{}/", device, number);
      const auto read_state_name = [&](const char* file) {  // "ACTIVE" from "4: ACTIVE"
        const std::string text = kernel_files.read_attribute(directory + file);
        return text.substr(text.find(' ') + 1);
      };
      ports.push_back({.name = fmt::format("{}:{}", device, number),
                       .directory = directory,
                       .state = read_state_name("state") + ", " + read_state_name("phys_state"),
                       .rate = kernel_files.read_number(directory + "rate")});
    }
  }
  return ports;
}

std::vector<PciDevice> list_pci_devices(const KernelFiles& kernel_files) {
  std::vector<PciDevice> devices;
  for (const auto& address : kernel_files.list_directory("/sys/bus/pci/devices")) {
    const std::string directory = fmt::format("/sys/bus/pci/devices/{}/", address);
    if (!kernel_files.read_attribute(directory + "physfn/vendor").empty()) continue;
    const auto read_hex_digits = [&](const char* file) {  // "0302" from "0x030200"
      const std::string text = kernel_files.read_attribute(directory + file);
      return text.substr(std::min(2UZ, text.size()), 4);
    };
    devices.push_back({.address = address,
                       .directory = directory,
                       .id = read_hex_digits("vendor") + ":" + read_hex_digits("device"),
                       .device_class = read_hex_digits("class")});
  }
  return devices;
}

int count_nvme_controllers(const KernelFiles& kernel_files) {
  int count = 0;
  for (const auto& name : kernel_files.list_directory("/sys/class/nvme")) {
    const std::string directory = "/sys/class/nvme/" + name;
    if (kernel_files.read_attribute(directory + "/transport") != "pcie") continue;
    if (kernel_files.read_attribute(directory + "/state") == "live") ++count;
  }
  return count;
}

LinkState read_link_state(const KernelFiles& kernel_files, const std::string& directory) {
  const std::string state = kernel_files.read_attribute(directory + "operstate");
  // The loopback interface and some virtual drivers never report "up".
  return {.operstate = state,
          .is_up = state == "up" || (state == "unknown" && kernel_files.read_number(directory + "carrier") == 1)};
}

}  // namespace slurm_rt::health
