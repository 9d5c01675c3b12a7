// `slurm-rt import`.

#include "commands.h"
#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/import/nhc_import.h"
#include "slurm_rt/model/run_results.h"

namespace slurm_rt {
namespace {

ExitStatus print_nhc_import(const std::string& file) {
  if (file.empty()) throw UsageError("name the file, as in `slurm-rt import nhc /etc/nhc/nhc.conf`");
  const health::NhcImportResult imported = health::import_nhc(read_config_file(file), file);
  print_output(imported.toml);
  for (const auto& note : imported.notes) print_diagnostic(note);
  for (const auto& error : imported.errors) print_diagnostic(error);
  print_diagnostic(fmt::format("wrote {}; {} left to convert manually", format_count(imported.check_count, "check"),
                               format_count(imported.errors.size(), "line")));
  return imported.errors.empty() ? ExitStatus::passed : ExitStatus::failed;
}

}  // namespace

void declare_import(CommandLine& program) {
  auto group = program.add_command("import", "Convert another tool's configuration",
                                   "  slurm-rt import nhc nhc.conf > health.toml\n");
  group.set_action([](const GlobalOptions&) -> int { throw UsageError("write `import nhc FILE`"); });
  auto command = group.add_command("nhc", "Print an nhc.conf as a health.toml",
                                   "  slurm-rt import nhc /etc/nhc/nhc.conf > health.toml");
  const auto file = std::make_shared<std::string>();
  command.add_option("FILE", "FILE", *file, "NHC's configuration");
  command.set_action([file](const GlobalOptions&) { return std::to_underlying(print_nhc_import(*file)); });
}

}  // namespace slurm_rt
