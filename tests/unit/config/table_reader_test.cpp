#include "slurm_rt/config/table_reader.h"

#include <doctest/doctest.h>

namespace slurm_rt {
namespace {

std::string format_errors(const ErrorList& errors) {
  try {
    errors.throw_if_any();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

// Passes a reader of `text` to `read`, and returns all errors, one per line.
std::string collect_errors(std::string_view text, const TableReader::TableCallback& read,
                           TableReader::Expander expand = {}) {
  const TomlValue document = parse_toml(text, "f.toml");
  ErrorList errors;
  {
    TableReader reader(document, errors, std::move(expand));
    read(reader);
  }
  return format_errors(errors);
}

TEST_CASE("TableReader parses a scalar whether or not it is quoted") {
  const std::string errors =
      collect_errors("a = 7\nb = '7'\nc = 'TRUE'\nd = 00:01:30\ne = ' Max '", [](TableReader& reader) {
        CHECK(reader.read_integer("a", 0, 7) == 7);
        CHECK(reader.read_integer("b", 7, 9) == 7);
        CHECK(reader.read_boolean("c") == true);
        CHECK(reader.read_duration("d") == std::chrono::seconds(90));
        CHECK(reader.read_choice("e", {"min", "max"}) == "max");
        CHECK_FALSE(reader.read_string("absent").has_value());
      });
  CHECK(errors == "");
}

TEST_CASE("TableReader reads an invalid value as absent and reports each with its line") {
  const std::string errors = collect_errors("a = 8\nb = 1\nc = nan\nd = [1]", [](TableReader& reader) {
    CHECK_FALSE(reader.read_integer("a", 0, 7).has_value());
    CHECK_FALSE(reader.read_string("b").has_value());
    CHECK_FALSE(reader.read_number("c").has_value());
    CHECK_FALSE(reader.read_boolean("d").has_value());
  });
  CHECK(errors ==
        "f.toml:1: a: '8' is not an integer from 0 to 7\n"
        "f.toml:2: 'b' must be a string, in quotes\n"
        "f.toml:3: c: 'nan' is not a number; write it like 1500.5\n"
        "f.toml:4: 'd' must be a single value");
}

TEST_CASE("a key that was not requested is reported with the closest requested key") {
  CHECK(collect_errors("\ntimeuot = 1", [](TableReader& reader) { reader.read_duration("timeout"); }) ==
        "f.toml:2: unknown key 'timeuot'; did you mean 'timeout'?");
  CHECK(collect_errors("timeuot = 1", [](TableReader& reader) { reader.allow_unknown_keys(); }) == "");
}

TEST_CASE("an exception in a table callback does not make the remaining keys unknown") {
  CHECK(collect_errors("[t]\na = 1", [](TableReader& reader) {
          reader.read_table("t", [](TableReader&) { throw UsageError("invalid table"); });
        }) == "f.toml:1: invalid table");
}

TEST_CASE("an invalid list item does not stop the reading of later items") {
  Strings items;
  CHECK(collect_errors("a = ['x',\n2,\n'z']", [&](TableReader& reader) { items = reader.read_strings("a"); }) ==
        "f.toml:2: 'a' must be a string, in quotes");
  CHECK(items == Strings{"x", "z"});
}

TEST_CASE("a string that the expander cannot expand yet is absent and no error") {
  const auto expand = [](const std::string& text) {
    return text == "later" ? std::nullopt : std::optional(text + "0");
  };
  const auto read = [](TableReader& reader) {
    CHECK(reader.read_integer("string", 0, 99) == 10);
    CHECK(reader.read_integer("integer", 0, 99) == 1);
    CHECK_FALSE(reader.read_integer("unknown", 0, 99).has_value());
  };
  CHECK(collect_errors("string = '1'\ninteger = 1\nunknown = 'later'", read, expand) == "");
}

TEST_CASE("ErrorList drops duplicates and prints only the first 100 errors") {
  ErrorList errors;
  for (int i = 0; i < 206; ++i) errors.add_error(std::to_string(i / 2));
  const Strings lines = split(format_errors(errors), "\n");
  REQUIRE(lines.size() == 101);
  CHECK(lines[99] == "99");
  CHECK(lines[100] == "and 3 more");
}

}  // namespace
}  // namespace slurm_rt
