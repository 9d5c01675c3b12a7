// `slurm-rt list`.

#include <fmt/format.h>

#include "commands.h"
#include "shared_options.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/report/json.h"
#include "slurm_rt/report/terminal_style.h"
#include "slurm_rt/suite/suite.h"

namespace slurm_rt {
namespace {

struct ListArguments {
  SuiteRequest suites;
  bool json = false;
};

std::string format_variants_json(const std::vector<Variant>& variants) {
  Strings items;
  for (const auto& variant : variants) {
    items.push_back(fmt::format(R"({{"name": {}, "test": {}, "tags": {}, "depends_on": {}, "file": {}}})",
                                format_json_string(format_variant_label(variant.name, variant.parameters)),
                                format_json_string(variant.name), format_json_strings(variant.tags),
                                format_json_strings(variant.depends_on), format_json_string(variant.origin)));
  }
  return fmt::format("{{\"tests\": [\n{}]}}\n", join(items, ",\n"));
}

std::string format_variants_table(const std::vector<Variant>& variants) {
  std::vector<Strings> rows;
  rows.reserve(variants.size());
  for (const auto& variant : variants)
    rows.push_back({format_variant_label(variant.name, variant.parameters), join(variant.tags, ","), variant.origin});
  return format_table(rows);
}

}  // namespace

void declare_list(CommandLine& program) {
  auto command = program.add_command("list", "List the tests of suites, one line for each variant",
                                     "  slurm-rt list suites/ --tag memory\n");
  const auto arguments = std::make_shared<ListArguments>();
  declare_suite_options(command, arguments->suites);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.set_action([arguments](const GlobalOptions& global) {
    const auto variants = load_suites(arguments->suites, load_site(find_site_file(global.config)));
    print_output(arguments->json ? format_variants_json(variants) : format_variants_table(variants));
    if (variants.empty()) print_diagnostic("no test matches --name and --tag");
    return std::to_underlying(variants.empty() ? ExitStatus::untested : ExitStatus::passed);
  });
}

}  // namespace slurm_rt
