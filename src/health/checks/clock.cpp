// The `clock` check: the kernel's time synchronization status.
#include <sys/timex.h>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class ClockCheck final : public CheckType {
 public:
  explicit ClockCheck(CheckReader& reader) : error_(reader.read_range("error", Unit::seconds)) {}

  void run(CheckExecution& execution) const override {
    timex clock{};
    if (adjtimex(&clock) < 0) throw SystemError("cannot read the clock status with adjtimex: {}", format_errno());
    if ((clock.status & STA_UNSYNC) != 0) {
      execution.report_failure("the clock is not synchronised");
      return;
    }
    execution.report_pass("the clock is synchronised");
    execution.check_value("its greatest error", static_cast<double>(clock.maxerror) / 1e6, error_);
  }

 private:
  Range error_;
};

}  // namespace

std::unique_ptr<CheckType> read_clock_check(CheckReader& reader) {
  return std::make_unique<ClockCheck>(reader);
}

}  // namespace slurm_rt::health
