#include "slurm_rt/base/strings.h"

#include <doctest/doctest.h>

#include "slurm_rt/base/json_string.h"

namespace slurm_rt {
namespace {

TEST_CASE("split trims each piece and omits empty pieces") {
  CHECK(split(" a ,,b;\tc d;", ",;") == Strings{"a", "b", "c d"});
  CHECK(split(" , ", ",").empty());
}

TEST_CASE("replace_all does not search the replacement") {
  CHECK(replace_all("aXaa", "a", "aa") == "aaXaaaa");
  CHECK(replace_all("aaa", "aa", "") == "a");
}

TEST_CASE("parse_integer accepts only text that is entirely one integer") {
  CHECK(parse_integer(" +12\n") == 12);
  CHECK(parse_integer("-3") == -3);
  for (const char* input : {"", "+-3", "1 2", "1.0", "0x10", "9223372036854775808"}) CHECK_FALSE(parse_integer(input));
}

TEST_CASE("format_suggestion names a close choice, or else lists at most 24 choices") {
  CHECK(format_suggestion("Ndoes", {"notes", "nodes"}) == "did you mean 'nodes'?");
  CHECK(format_suggestion("x", {"one", "two"}) == "the choices are one, two");
  CHECK(format_suggestion("x", {}) == "there are none");
  CHECK(format_suggestion("x", Strings(25, "one")) == "the choices are " + join(Strings(24, "one"), ", ") + ", ...");
}

TEST_CASE("format_json_string escapes quotes, backslashes and control characters") {
  CHECK(format_json_string("a/b ~") == R"("a/b ~")");
  CHECK(format_json_string("\"") == R"("\"")");
  CHECK(format_json_string("\\") == R"("\\")");
  CHECK(format_json_string("\x1f") == R"("\u001f")");
}

}  // namespace
}  // namespace slurm_rt
