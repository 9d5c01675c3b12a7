// The `infiniband` check: the state, rate and error counters of InfiniBand ports.
#include <algorithm>

#include "../check_registry.h"
#include "../devices.h"
#include "../error_counter_limits.h"

namespace slurm_rt::health {
namespace {

class InfinibandCheck final : public CheckType {
 public:
  explicit InfinibandCheck(CheckReader& reader) {
    port_names_ = reader.read_devices();
    rate_ = reader.read_range("rate", Unit::number);
    count_ = reader.read_range("count");
    max_errors_.read_limits(reader.table);
    for (auto& name : port_names_) {
      if (!name.contains(':')) name += ":1";
    }
    if (port_names_.empty()) count_ = count_.with_default(kAtLeastOne);
  }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the InfiniBand driver");
    const auto ports = list_infiniband_ports(execution.kernel_files);
    for (const auto& name : port_names_) {
      if (!std::ranges::contains(ports, name, &InfinibandPort::name)) execution.report_failure("{} is missing", name);
    }
    double matching_count = 0;
    for (const auto& port : ports) {
      const bool is_listed = std::ranges::contains(port_names_, port.name);
      if (is_listed && !port.is_active()) {
        execution.report_failure("{} is {}, expected ACTIVE, LinkUp", port.name, port.state);
      }
      if (!port.is_active() || (!is_listed && !port_names_.empty())) continue;
      if (is_listed || !port.rate)
        execution.check_value(fmt::format("the rate of {} in Gb/s", port.name), port.rate, rate_);
      if (port.rate && !rate_.contains(*port.rate)) continue;
      ++matching_count;
      max_errors_.check_counters(port.name, {port.directory + "counters/", port.directory + "hw_counters/"}, execution);
    }
    const std::string label = "active ports" + (rate_.is_set() ? " at " + rate_.format_limits() + " Gb/s" : "");
    execution.check_count(label, matching_count, count_);
    if (execution.get_findings().empty()) execution.report_pass(fmt::format("{} {}", matching_count, label));
  }

 private:
  Strings port_names_;  // "mlx5_0:1"; empty selects every active port
  Range rate_, count_;
  ErrorCounterLimits max_errors_;
};

}  // namespace

std::unique_ptr<CheckType> read_infiniband_check(CheckReader& reader) {
  return std::make_unique<InfinibandCheck>(reader);
}

}  // namespace slurm_rt::health
