// `slurm-rt validate`.

#include <fmt/format.h>

#include <set>

#include "commands.h"
#include "shared_options.h"
#include "slurm_rt/config/site_file.h"
#include "slurm_rt/suite/suite.h"

namespace slurm_rt {

void declare_validate(CommandLine& program) {
  auto command = program.add_command("validate", "Check suites and the site file, with no need for Slurm",
                                     "  slurm-rt validate suites/\n");
  const auto suites = std::make_shared<SuiteRequest>();
  declare_suite_options(command, *suites);
  command.set_action([suites](const GlobalOptions& global) {
    const auto variants = load_suites(*suites, load_site(find_site_file(global.config)));
    std::set<std::string> test_names;
    for (const auto& variant : variants) test_names.insert(variant.name);
    print_output(fmt::format("valid: {}, {}\n", format_count(test_names.size(), "test"),
                             format_count(variants.size(), "variant")));
    return 0;
  });
}

}  // namespace slurm_rt
