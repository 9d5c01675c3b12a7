#include "slurm_rt/base/regex.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

TEST_CASE("a pattern gives the same matches before and after it is JIT-compiled") {
  const Regex regex(R"(^rate: (\d+)$)");
  const std::string text = std::string(1000, 'x') + "\nrate: 42\n";
  for (int search_count = 0; search_count < 20; ++search_count) {
    CHECK(regex.find_match(text).value().value == "42");
    CHECK_FALSE(regex.find_match("rate: 42", 0, {.front = false, .back = true}));
  }
}

TEST_CASE("a search of a short text that exceeds the match limit throws") {
  CHECK_THROWS_AS(std::ignore = Regex("^(a+)+$").find_match(std::string(60, 'a') + "b"), RegexLimitError);
}

}  // namespace
}  // namespace slurm_rt
