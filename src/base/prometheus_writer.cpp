#include "slurm_rt/base/prometheus_writer.h"

namespace slurm_rt {

void PrometheusWriter::add_family(std::string_view name, std::string_view help) {
  family_name_ = fmt::format("{}_{}", prefix_, name);
  text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family_name_, help,
                      name.ends_with("_total") ? "counter" : "gauge");
}

std::string format_metric_label(std::string_view name, std::string_view value) {
  return fmt::format(R"({}="{}")", name, replace_all(replace_all(sanitize_text(value), "\\", "\\\\"), "\"", "\\\""));
}

}  // namespace slurm_rt
