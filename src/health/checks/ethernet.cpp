// The `ethernet` check: the state, speed, MTU and error counters of network interfaces.
#include "../check_registry.h"
#include "../devices.h"
#include "../error_counter_limits.h"

namespace slurm_rt::health {
namespace {

class EthernetCheck final : public CheckType {
 public:
  explicit EthernetCheck(CheckReader& reader) {
    reader.table.require_key("devices");
    devices_ = reader.read_devices();
    require_up_ = reader.table.read_boolean("require_up").value_or(true);
    speed_ = reader.read_range("speed");
    mtu_ = reader.read_range("mtu");
    max_errors_.read_limits(reader.table);
  }

  void run(CheckExecution& execution) const override {
    for (const auto& device : devices_) {
      execution.set_wait_target(device);
      const std::string directory = fmt::format("/sys/class/net/{}/", device);
      const LinkState link = read_link_state(execution.kernel_files, directory);
      if (link.operstate.empty()) {
        execution.report_failure("{} is missing", device);
      } else if (require_up_ && !link.is_up) {
        execution.report_failure("{} is {}, expected up", device, link.operstate);
      } else {
        execution.report_pass(fmt::format("{} is {}", device, require_up_ ? "up" : "present"));
        check_limits(device, directory, execution);
      }
    }
  }

 private:
  void check_limits(const std::string& device, const std::string& directory, CheckExecution& execution) const {
    const KernelFiles& files = execution.kernel_files;
    if (speed_.is_set()) {
      const auto speed = files.read_number(directory + "speed");  // -1 if the driver does not report it
      execution.check_value(fmt::format("the speed of {} in Mb/s", device), speed > 0 ? speed : std::nullopt, speed_);
    }
    if (mtu_.is_set()) execution.check_value("the MTU of " + device, files.read_number(directory + "mtu"), mtu_);
    max_errors_.check_counters(device, {directory + "statistics/"}, execution);
  }

  Strings devices_;
  bool require_up_;
  Range speed_, mtu_;
  ErrorCounterLimits max_errors_;
};

}  // namespace

std::unique_ptr<CheckType> read_ethernet_check(CheckReader& reader) {
  return std::make_unique<EthernetCheck>(reader);
}

}  // namespace slurm_rt::health
