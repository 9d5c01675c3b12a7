// The `dmi` check: firmware and board identifiers in /sys/class/dmi/id.
#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

class DmiCheck final : public CheckType {
 public:
  explicit DmiCheck(CheckReader& reader) {
    reader.table.for_each_entry("fields", [&](const TomlValue& entry) {
      if (!is_safe_name(entry.key)) throw UsageError("'{}' is not a file of /sys/class/dmi/id", entry.key);
      reader.table.visit_string(entry, [&](const std::string& text) { fields_.emplace(entry.key, TextPattern(text)); });
    });
    if (fields_.empty()) reader.require_limit("fields = { bios_version = \"2.1\" }");
  }

  void run(CheckExecution& execution) const override {
    for (const auto& [field, expected] : fields_) {
      const std::string value(trim(execution.kernel_files.read_required_file("/sys/class/dmi/id/" + field)));
      if (!expected.matches_text(value)) {
        execution.report_failure("{} is '{}', expected '{}'", field, value, expected.get_input());
      }
      execution.report_pass(fmt::format("{} is '{}'", field, value));
    }
  }

 private:
  std::map<std::string, TextPattern> fields_;
};

}  // namespace

std::unique_ptr<CheckType> read_dmi_check(CheckReader& reader) {
  return std::make_unique<DmiCheck>(reader);
}

}  // namespace slurm_rt::health
