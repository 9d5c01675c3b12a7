// The `nvme` check: the number of live local NVMe drives.
#include "../check_registry.h"
#include "../devices.h"

namespace slurm_rt::health {
namespace {

class NvmeCheck final : public CheckType {
 public:
  explicit NvmeCheck(CheckReader& reader) : count_(reader.read_range("count").with_default(kAtLeastOne)) {}

  void run(CheckExecution& execution) const override {
    execution.check_count("live NVMe drives", count_nvme_controllers(execution.kernel_files), count_);
  }

 private:
  Range count_;
};

}  // namespace

std::unique_ptr<CheckType> read_nvme_check(CheckReader& reader) {
  return std::make_unique<NvmeCheck>(reader);
}

}  // namespace slurm_rt::health
