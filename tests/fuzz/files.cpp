// Fuzz targets for configuration files. No command in an input is executed.

#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/health/health_file.h"
#include "slurm_rt/hook/selection.h"
#include "slurm_rt/import/nhc_import.h"
#include "slurm_rt/suite/suite.h"
#include "targets.h"

namespace slurm_rt::fuzz {
namespace {

Test resolve_first_variant(std::string_view text, const Strings& settings) {
  const auto variants = load_suites({{write_temp_file("suite.toml", text)}, settings}, {});
  const NodeType node_type{.cpus = 64,
                           .sockets = 2,
                           .cores = 32,
                           .memory_mib = 4096,
                           .gres = "gpu:a100:4",
                           .features = {"amd", "gpu"},
                           .arch = "x86_64"};
  return variants.empty() ? Test()
                          : variants[0].resolve({.cluster = "alpha", .partition = "main", .node_type = node_type});
}

}  // namespace

void fuzz_template(std::string_view input) {
  const std::string marker = "; $(set by the user)";
  const std::string text = fmt::format(
      "vars = {{ v = '', n = 3, half = '{{{{node.cpus / 2}}}}', cc = {{ name = 'gnu', v = 12 }} }}\n"
      "[[test]]\nname = 't'\nrun = {}",
      quote_toml_string(input));
  const std::string script = resolve_first_variant(text, {"v=" + marker}).spec.run;
  assert_invariant(!script.contains(marker) || input.contains("by the user"),
                   "the script does not contain the value of --set");
}

void fuzz_suite_file(std::string_view input) {
  resolve_first_variant(input, {});
}

void fuzz_health_file(std::string_view input) {
  assert_invariant(!health::parse_health_config(input, "health.toml").checks.empty(),
                   "a valid health file has at least one check");
}

void fuzz_nhc_import(std::string_view input) {
  const health::NhcImportResult imported = health::import_nhc(input, "nhc.conf");
  if (imported.check_count == 0) return;
  const auto config = assert_accepted([&] { return health::parse_health_config(imported.toml, "health.toml"); });
  assert_invariant(config.checks.size() == imported.check_count, "the imported file has the reported number of checks");
}

void fuzz_slurm_conf(std::string_view input) {
  if (!health::read_attributes_from_slurm_conf(write_temp_file("slurm.conf", input), "n1")) {
    throw UsageError("slurm.conf does not define n1");
  }
}

}  // namespace slurm_rt::fuzz
