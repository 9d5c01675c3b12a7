// The `ecc` check: the EDAC counters of memory errors, and the count of machine check exceptions.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

// Returns nullopt if no EDAC driver is loaded.
std::optional<double> sum_edac_counter(const KernelFiles& kernel_files, std::string_view counter) {
  std::optional<double> total;
  for (const auto& controller : kernel_files.list_directory("/sys/devices/system/edac/mc")) {
    const auto count = kernel_files.read_number(fmt::format("/sys/devices/system/edac/mc/{}/{}", controller, counter));
    if (count) total = total.value_or(0) + *count;
  }
  return total;
}

std::optional<double> count_machine_checks(const KernelFiles& kernel_files) {
  const std::string table = kernel_files.read_required_file("/proc/interrupts");
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view row = take_until(rest, '\n');
    if (trim(take_until(row, ':')) != "MCE") continue;
    // One exception can be delivered to every CPU, so the maximum is more accurate than the sum.
    double max_count = 0;
    for (const auto& cell : split(row, " ")) max_count = std::max(max_count, parse_number(cell).value_or(0));
    return max_count;
  }
  return std::nullopt;
}

class EccCheck final : public CheckType {
 public:
  explicit EccCheck(CheckReader& reader) {
    corrected_ = reader.read_range("corrected");
    uncorrected_ = reader.read_range("uncorrected");
    machine_checks_ = reader.read_range("machine_checks");
    if (corrected_.is_set() || !machine_checks_.is_set()) uncorrected_ = uncorrected_.with_default(kAtMostZero);
  }

  void run(CheckExecution& execution) const override {
    const KernelFiles& files = execution.kernel_files;
    if (corrected_.is_set()) {
      execution.check_value("the EDAC count of corrected errors", sum_edac_counter(files, "ce_count"), corrected_);
    }
    if (uncorrected_.is_set()) {
      execution.check_value("the EDAC count of uncorrected errors", sum_edac_counter(files, "ue_count"), uncorrected_);
    }
    if (machine_checks_.is_set()) {
      execution.check_value("the count of machine checks", count_machine_checks(files), machine_checks_);
    }
  }

 private:
  Range corrected_, uncorrected_, machine_checks_;
};

}  // namespace

std::unique_ptr<CheckType> read_ecc_check(CheckReader& reader) {
  return std::make_unique<EccCheck>(reader);
}

}  // namespace slurm_rt::health
