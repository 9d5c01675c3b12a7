#pragma once

// Splits, parses, quotes and sanitizes strings.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slurm_rt {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// Returns the trimmed, non-empty pieces between any of `separators`.
Strings split(std::string_view text, std::string_view separators);
// Removes and returns the text up to the next `separator`.
std::string_view take_until(std::string_view& text, char separator);
std::string_view take_until(std::string_view& text, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view pattern, std::string_view replacement);
std::string join(const Strings& pieces, std::string_view separator);
bool contains(const Strings& list, std::string_view item);

// These return std::nullopt unless all of `text`, after trim(), is the number.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

bool matches_glob(const std::string& glob, const std::string& text);

// Returns whether `text` is a valid name for a shell variable.
bool is_identifier(std::string_view text);

// Returns one shell word that expands to exactly `text`.
std::string quote_shell_word(std::string_view text);
std::string quote_shell_words(const Strings& words);

// Returns one line of valid UTF-8 with no control characters, truncated to about `max_bytes`. Apply it to any text from
// a node, job or file before that is printed or stored in a report.
std::string sanitize_text(std::string_view text, std::size_t max_bytes = 1000);

// "1 node", "2 nodes".
std::string format_count(std::size_t count, std::string_view noun);

// Returns the end of an "unknown X" message: "did you mean 'y'?" if a choice is close, else the choices.
std::string format_suggestion(std::string_view input, const Strings& choices);

}  // namespace slurm_rt
