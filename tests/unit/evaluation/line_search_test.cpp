#include "slurm_rt/evaluation/line_search.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {
namespace {

Strings search_blocks(const std::string& pattern, std::string_view text,
                      const std::function<std::size_t()>& get_read_size) {
  const LinePattern compiled(pattern);
  Strings found;
  const auto source = [&](char* buffer, std::size_t capacity) {
    const std::size_t count = text.copy(buffer, std::min(capacity, get_read_size()));
    text.remove_prefix(count);
    return count;
  };
  for_each_block(source, [&](const TextBlock& block) {
    compiled.for_each_match(block, [&](std::string_view value, std::size_t position) {
      found.push_back(std::string(value) + " in " + std::string(block.get_line(position).substr(0, 100)));
      return true;
    });
  });
  return found;
}

Strings search_lines(const std::string& pattern, const std::string& text) {
  const Regex regex(pattern);
  Strings found;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    const std::string line = text.substr(begin, end - begin);
    std::size_t from = 0;
    do {
      const auto match = regex.find_match(line, from);
      if (!match) break;
      found.push_back(std::string(match->value) + " in " + line.substr(0, 100));
      from = std::max(match->end, match->begin + 1);
    } while (from < line.size());
    begin = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return found;
}

TEST_CASE("the block search equals a line-by-line search for any read sizes") {
  CHECK(rc::check([] {
    const Strings atoms = {"a",       "b",        "1",      "^",     "$",     ".",     ".*",    "\\s",
                           "\\s*",    "\\s+",     "(\\S+)", "\\b",   "\\B",   "a?",    "|",     "[^a]",
                           "(?!\\s)", "(?<!\\s)", "\\A",    "\\z",   "\\n",   "\\s*+", "\\D",   "b*?",
                           "(a)",     "\\W",      "\\v?",   "(?i)A", "(?s).", "\\s*?", "[\\s1]"};
    const Strings bytes = {"a", "b", "1", " ", "\n", "\n", "\r", "\r\n", std::string(1, '\0'), "\xff"};
    const std::string text = join(*rc::gen::container<Strings>(rc::gen::elementOf(bytes)), "");
    const auto sizes = *rc::gen::container<std::vector<std::size_t>>(7, rc::gen::inRange<std::size_t>(1, 60));
    std::size_t read_count = 0;
    for (int i = 0; i < 30; ++i) {
      const auto length = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, 5));
      const std::string pattern = join(*rc::gen::container<Strings>(length, rc::gen::elementOf(atoms)), "");
      RC_LOG() << pattern << '\n';
      RC_ASSERT(search_blocks(pattern, text, [&] { return sizes[read_count++ % sizes.size()]; }) ==
                search_lines(pattern, text));
    }
  }));
}

TEST_CASE("a match in a line longer than the buffer counts once at any offset") {
  const auto get_max_size = [] { return SIZE_MAX; };
  for (const std::size_t boundary : {(1U << 20) - (128U << 10), (1U << 20) - (64U << 10), 1U << 20}) {
    for (std::size_t offset = boundary - 5; offset < boundary + 2; ++offset) {
      const std::string text = std::string(offset, '.') + "word" + std::string(1U << 20, '.') + "\n";
      CHECK(search_blocks("word", text, get_max_size).size() == 1);
      CHECK(search_blocks("[a-z]*d", text, get_max_size).size() == 1);
      CHECK(search_blocks("(?<!w)ord", text, get_max_size).empty());
      CHECK(search_blocks("^.|.$", text, get_max_size).size() == 2);
    }
  }
}

}  // namespace
}  // namespace slurm_rt
