#include "slurm_rt/plan/allocation.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "slurm_rt/base/error.h"

namespace slurm_rt {

TEST_CASE("compressed CPU counts expand to one count for each node") {
  CHECK(rc::check([] {
    Strings items;
    std::vector<unsigned> counts;
    for (int remaining = *rc::gen::inRange(1, 6); remaining > 0; --remaining) {
      const auto count = *rc::gen::inRange(1U, 300U);
      const auto repeat_count = *rc::gen::inRange(1U, 40U);
      items.push_back(repeat_count == 1 ? std::to_string(count) : fmt::format("{}(x{})", count, repeat_count));
      counts.insert(counts.end(), repeat_count, count);
    }
    RC_ASSERT(expand_cpu_counts(join(items, ",")) == counts);
  }));
}

TEST_CASE("a malformed CPU count is a usage error") {
  for (const char* text :
       {"0", "-1", "x", "4(x0)", "4(x-1)", "4(x)", "(x2)", "4(2)", "4(x2", "4(x2)1", "1(x2000000)"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(expand_cpu_counts(text), UsageError);
  }
}

}  // namespace slurm_rt
