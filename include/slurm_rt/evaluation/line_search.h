#pragma once

// Searches output of any size for regular expressions, line by line and in constant memory.

#include <functional>

#include "slurm_rt/base/regex.h"

namespace slurm_rt {

// Reads up to `capacity` further bytes into `buffer`. Returns the byte count, which is 0 at the end.
using ByteSource = std::function<std::size_t(char* buffer, std::size_t capacity)>;

// Whole lines, or a part of one very long line.
struct TextBlock {
  std::string_view text;
  Regex::Truncation truncation{};
  std::size_t match_end = std::string_view::npos;  // a match that starts at or after this belongs to the next block
  std::size_t match_begin = 0;                     // a match that starts before this belongs to the previous block

  // Returns the line that contains `position`, without its line feed.
  [[nodiscard]] std::string_view get_line(std::size_t position) const;
};

// Reads `source` through a buffer of 1 MiB, and converts CRLF and CR to LF. A line that exceeds the buffer is passed in
// parts, with 64 KiB of context on each side.
void for_each_block(const ByteSource& source, const std::function<void(const TextBlock&)>& callback);

// A pattern that matches within lines.
class LinePattern {
 public:
  // Returns whether to continue the search.
  using MatchCallback = std::function<bool(std::string_view value, std::size_t position)>;

  explicit LinePattern(const std::string& pattern);

  void for_each_match(const TextBlock& block, const MatchCallback& callback) const;  // throws RegexLimitError

 private:
  // Searches from the offset `from` to the end of its line. Returns the offset of the next line, or npos to stop.
  [[nodiscard]] std::size_t search_line(const TextBlock& block, std::size_t from, const MatchCallback& callback) const;

  Regex regex_;
  bool can_search_multiline_;
};

}  // namespace slurm_rt
