// The `memory` check: total and free memory and swap.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class MemoryCheck final : public CheckType {
 public:
  explicit MemoryCheck(CheckReader& reader) {
    total_ = reader.read_range("total", Unit::bytes);
    available_ = reader.read_range("available", Unit::bytes, PercentPolicy::allowed);
    free_ = reader.read_range("free", Unit::bytes, PercentPolicy::allowed);
    swap_ = reader.read_range("swap", Unit::bytes);
    free_swap_ = reader.read_range("free_swap", Unit::bytes, PercentPolicy::allowed);
    total_with_swap_ = reader.read_range("total_with_swap", Unit::bytes);
    free_with_swap_ = reader.read_range("free_with_swap", Unit::bytes, PercentPolicy::allowed);
    // The kernel reserves some memory, so an exact size has a default tolerance of 5%.
    const bool has_exact_size =
        reader.table.has_key("total") || reader.table.has_key("swap") || reader.table.has_key("total_with_swap");
    const Amount default_tolerance{.value = has_exact_size ? 5.0 : 0.0, .is_percent = true};
    const auto parse_tolerance = [](const std::string& text) {
      return parse_amount(text, Unit::bytes, PercentPolicy::allowed);
    };
    tolerance_ = reader.table.read_parsed("tolerance", parse_tolerance).value_or(default_tolerance);
    reader.require_limit("total = \"512G\"");
  }

  void run(CheckExecution& execution) const override {
    const auto get_bytes = [&](std::string_view field) { return execution.kernel_files.get_meminfo_bytes(field); };
    const double total = get_bytes("MemTotal");
    const double free = get_bytes("MemFree") + get_bytes("Buffers") + get_bytes("Cached");
    const double swap = get_bytes("SwapTotal");
    const double free_swap = get_bytes("SwapFree");
    execution.check_value("memory", total, total_, 0, tolerance_.resolve_value(total));
    execution.check_value("swap", swap, swap_, 0, tolerance_.resolve_value(swap));
    execution.check_value("memory with swap", total + swap, total_with_swap_, 0,
                          tolerance_.resolve_value(total + swap));
    execution.check_value("available memory", get_bytes("MemAvailable"), available_, total);
    execution.check_value("free memory", free, free_, total);
    execution.check_value("free swap", free_swap, free_swap_, swap);
    execution.check_value("free memory with swap", free + free_swap, free_with_swap_, total + swap);
  }

 private:
  Range total_, available_, free_, swap_, free_swap_, total_with_swap_, free_with_swap_;
  Amount tolerance_;
};

}  // namespace

std::unique_ptr<CheckType> read_memory_check(CheckReader& reader) {
  return std::make_unique<MemoryCheck>(reader);
}

}  // namespace slurm_rt::health
