#include "slurm_rt/doctor/script_parser.h"

#include <doctest/doctest.h>

namespace slurm_rt::doctor {
namespace {

TEST_CASE("the hook is found after command prefixes, with its --config") {
  const auto references = find_hook_references(
      "#!/bin/sh\nif A=1 timeout -k 5 60s /usr/bin/slurm-rt-hook \\\n --config '/etc/a b.toml'; then :; fi\n"
      "exec \"/opt/slurm-rt-hook\" --config=/etc/c.toml >log\n");
  CHECK(references.commands ==
        Strings{"/usr/bin/slurm-rt-hook --config '/etc/a b.toml'", "/opt/slurm-rt-hook --config /etc/c.toml"});
  CHECK_FALSE(references.is_unresolved);
}

TEST_CASE("the hook's name is a mention in an argument, and nothing in a comment") {
  const auto references = find_hook_references("echo slurm-rt-hook\n");
  CHECK(references.commands.empty());
  CHECK(references.is_mentioned);
  CHECK_FALSE(find_hook_references("true # exec slurm-rt-hook\n").is_mentioned);
}

TEST_CASE("a variable in the hook's command makes the reference unresolved") {
  for (const char* script :
       {"HOOK=/usr/bin/slurm-rt-hook\n$HOOK", "$PREFIX/slurm-rt-hook", "slurm-rt-hook --config $FILE"}) {
    const auto references = find_hook_references(script);
    CHECK(references.is_unresolved);
    CHECK(references.commands.empty());
  }
}

}  // namespace
}  // namespace slurm_rt::doctor
