#include "slurm_rt/config/toml_value.h"

#include <doctest/doctest.h>

#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

TEST_CASE("the items of a TOML table are in file order") {
  std::string keys;
  for (const auto& item : parse_toml("z = 1\na = 2\nm = 3", "f").items) keys += item.key;
  CHECK(keys == "zam");
}

TEST_CASE("merging combines tables by key, replaces lists and keeps source locations") {
  TomlValue merged = parse_toml("tags = ['a', 'b']\njob = { nodes = 1, tasks = 2 }", "base");
  merged.merge_from(parse_toml("job.nodes = 4\ntags = ['c']", "other"));
  CHECK(merged.find("tags")->items.size() == 1);
  CHECK(merged.find("job")->find("nodes")->text == "4");
  CHECK(merged.find("job")->find("nodes")->get_location() == "other:1");
  CHECK(merged.find("job")->find("tasks")->get_location() == "base:2");
}

TEST_CASE("input that would crash toml++ is a usage error") {
  CHECK_THROWS_AS(parse_toml("[@", "f"), UsageError);
  CHECK_THROWS_AS(parse_toml("\u00e9 = 1 \u0416", "f"), UsageError);
  std::string text = "\na";
  for (int i = 0; i < 50'000; ++i) text += ".a";
  CHECK_THROWS_WITH(parse_toml(text + " = 1", "f"), "f:2: a key has over 32 parts");
}

TEST_CASE("a TOML string with a NUL character is rejected") {
  CHECK_THROWS_WITH(parse_toml(R"(a = "x\u0000")", "f"), "f:1: remove the NUL character");
}

}  // namespace
}  // namespace slurm_rt
