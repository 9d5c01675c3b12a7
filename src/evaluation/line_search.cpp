#include "slurm_rt/evaluation/line_search.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kBufferBytes = 1 << 20;
constexpr std::size_t kOverlapBytes = 64 << 10;

// Converts CRLF and CR to LF in place, and returns the new size. `after_cr` persists between calls, because a CRLF may
// span two reads.
std::size_t normalize_line_ends(char* bytes, std::size_t size, bool& after_cr) {
  const std::string_view text(bytes, size);
  std::size_t output_size = 0;
  for (std::size_t from = 0; from < size;) {
    if (std::exchange(after_cr, false) && text[from] == '\n') ++from;
    const std::size_t end = std::min(text.find('\r', from), size);
    if (output_size != from) std::memmove(bytes + output_size, bytes + from, end - from);
    output_size += end - from;
    after_cr = end < size;
    if (after_cr) bytes[output_size++] = '\n';
    from = end + 1;
  }
  return output_size;
}

// One search over many lines is several times faster than one for each line. It finds every matching line unless
// `pattern` has lookaround or disables backtracking, and it stays fast unless `pattern` can match across line ends.
bool can_search_multiline(std::string pattern) {
  for (const std::string_view safe_syntax : {"(?:", "(?i)"}) pattern = replace_all(pattern, safe_syntax, "(");
  for (const char* unsafe_syntax : {"(?", "(*", "\\A", "\\Z", "\\z", "\\G", "\\K", "\\R", "\\X",  "\\C", "++",
                                    "*+", "?+", "}+",  "[^",  "\\D", "\\W", "\\H", "\\P", "\\S]", "[\\S"}) {
    if (pattern.contains(unsafe_syntax)) return false;
  }
  return true;
}

}  // namespace

std::string_view TextBlock::get_line(std::size_t position) const {
  const std::size_t begin = position == 0 ? 0 : text.rfind('\n', position - 1) + 1;
  return text.substr(begin, text.find('\n', position) - begin);
}

void for_each_block(const ByteSource& source, const std::function<void(const TextBlock&)>& callback) {
  thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(kBufferBytes);  // NOLINT(*-c-arrays)
  std::size_t size = 0;
  bool after_cr = false;
  std::size_t match_begin = 0;
  while (const std::size_t count = source(&buffer[size], kBufferBytes - size)) {
    size += normalize_line_ends(&buffer[size], count, after_cr);
    const std::string_view text(buffer.get(), size);
    std::size_t consumed_bytes = 0;
    if (const void* last_line_feed = memrchr(text.data(), '\n', size)) {
      consumed_bytes = static_cast<const char*>(last_line_feed) - text.data() + 1;
      callback(
          {.text = text.substr(0, consumed_bytes), .truncation = {match_begin > 0, false}, .match_begin = match_begin});
      match_begin = 0;
    } else if (size == kBufferBytes) {
      consumed_bytes = size - 2 * kOverlapBytes;
      callback({.text = text,
                .truncation = {match_begin > 0, true},
                .match_end = size - kOverlapBytes,
                .match_begin = match_begin});
      match_begin = kOverlapBytes;
    }
    size -= consumed_bytes;
    std::memmove(buffer.get(), &buffer[consumed_bytes], size);
  }
  if (size > 0)
    callback({.text = {buffer.get(), size}, .truncation = {match_begin > 0, false}, .match_begin = match_begin});
}

LinePattern::LinePattern(const std::string& pattern)
    : regex_(pattern), can_search_multiline_(can_search_multiline(pattern)) {}

std::size_t LinePattern::search_line(const TextBlock& block, std::size_t from, const MatchCallback& callback) const {
  const std::string_view line = block.get_line(from);
  const std::size_t begin = line.data() - block.text.data();
  const Regex::Truncation truncation{block.truncation.front && begin == 0, block.truncation.back};
  from -= begin;
  while (const auto match = regex_.find_match(line, from, truncation)) {
    if (match->begin >= block.match_end) break;
    if (begin + match->begin >= block.match_begin && !callback(match->value, begin + match->begin))
      return std::string_view::npos;
    from = std::max(match->end, match->begin + 1);
    if (from >= line.size()) break;
  }
  return begin + line.size() + 1;
}

void LinePattern::for_each_match(const TextBlock& block, const MatchCallback& callback) const {
  const std::string_view text = block.text;
  // Before this offset, each line is searched separately.
  std::size_t single_line_end = can_search_multiline_ && !block.truncation.back ? 0 : text.size();
  for (std::size_t from = 0; from < text.size();) {
    if (from < single_line_end) {
      from = search_line(block, from, callback);
      continue;
    }
    std::optional<Regex::Match> match;
    try {
      match = regex_.find_match(text, from, block.truncation);
    } catch (const RegexLimitError&) {
      single_line_end = text.size();  // each single line may still be within the limit
      continue;
    }
    if (!match || (match->begin == text.size() && text.ends_with('\n'))) return;
    if (text.substr(match->begin, match->end - match->begin).contains('\n')) {
      from = match->begin;
      single_line_end = match->end;
      continue;
    }
    if (match->begin >= block.match_begin && !callback(match->value, match->begin)) return;
    from = std::max(match->end, match->begin + 1);
    if (from < text.size() && text[from] == '\n' && text[from - 1] != '\n') ++from;  // the line is fully searched
  }
}

}  // namespace slurm_rt
