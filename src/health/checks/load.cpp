// The `load` check: the load averages. A percentage is relative to the number of online threads.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class LoadCheck final : public CheckType {
 public:
  explicit LoadCheck(CheckReader& reader) {
    load1_ = reader.read_range("load1", Unit::number, PercentPolicy::allowed);
    load5_ = reader.read_range("load5", Unit::number, PercentPolicy::allowed);
    load15_ = reader.read_range("load15", Unit::number, PercentPolicy::allowed);
    reader.require_limit("max_load5 = \"200%\"");
  }

  void run(CheckExecution& execution) const override {
    const std::string text = execution.kernel_files.read_required_file("/proc/loadavg");
    const auto thread_count = static_cast<double>(execution.kernel_files.get_online_cpus().size());
    std::string_view fields = text;
    execution.check_value("the 1-minute load", parse_number(take_until(fields, ' ')), load1_, thread_count);
    execution.check_value("the 5-minute load", parse_number(take_until(fields, ' ')), load5_, thread_count);
    execution.check_value("the 15-minute load", parse_number(take_until(fields, ' ')), load15_, thread_count);
  }

 private:
  Range load1_, load5_, load15_;
};

}  // namespace

std::unique_ptr<CheckType> read_load_check(CheckReader& reader) {
  return std::make_unique<LoadCheck>(reader);
}

}  // namespace slurm_rt::health
