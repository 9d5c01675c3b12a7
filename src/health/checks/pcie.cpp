// The `pcie` check: the count, link width and link speed of selected PCI devices.
#include "../check_registry.h"
#include "../devices.h"

namespace slurm_rt::health {
namespace {

bool matches_hex(const TextPattern& pattern, const std::string& digits) {
  return !pattern.is_set() || pattern.matches_any({digits, to_upper(digits)});
}

class PcieCheck final : public CheckType {
 public:
  explicit PcieCheck(CheckReader& reader) {
    address_ = reader.read_pattern("address");
    id_ = reader.read_pattern("id");
    class_ = reader.read_pattern("class");
    count_ = reader.read_range("count").with_default(kAtLeastOne);
    width_ = reader.read_range("width");
    speed_ = reader.read_range("speed", Unit::number);
    if (!reader.table.has_key("address") && !reader.table.has_key("id") && !reader.table.has_key("class")) {
      reader.table.add_error("id", "select the devices with 'address', 'id' or 'class', as lspci -Dn prints them");
    }
  }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the PCI bus");
    auto devices = list_pci_devices(execution.kernel_files);
    std::erase_if(devices, [&](const PciDevice& device) {
      return !matches_hex(address_, device.address) || !matches_hex(id_, device.id) ||
             !matches_hex(class_, device.device_class);
    });
    execution.check_count("PCI devices", static_cast<double>(devices.size()), count_);
    for (const auto& device : devices) {
      const auto check_link = [&](const std::string& label, const char* file, const Range& range) {
        if (range.is_set())
          execution.check_value(label, execution.kernel_files.read_number(device.directory + file), range);
      };
      check_link("the link width of " + device.address, "current_link_width", width_);
      check_link("the link speed of " + device.address + " in GT/s", "current_link_speed", speed_);
    }
  }

 private:
  TextPattern address_, id_, class_;
  Range count_, width_, speed_;
};

}  // namespace

std::unique_ptr<CheckType> read_pcie_check(CheckReader& reader) {
  return std::make_unique<PcieCheck>(reader);
}

}  // namespace slurm_rt::health
