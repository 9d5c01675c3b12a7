#pragma once

// Parsers for the notations of nhc.conf. Each throws UsageError for input that has no equivalent in a health file.

#include <map>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/strings.h"

namespace slurm_rt::health::nhc {

using Variables = std::map<std::string, std::string>;

// Splits a simple bash command into words, removes quotes and expands `variables`.
Strings split_shell_words(std::string_view text, const Variables& variables);

// The options of a command, parsed as by getopts.
class Options {
 public:
  Options(const Strings& words, std::string_view spec);

  [[nodiscard]] bool has_option(char letter) const { return values_.contains(letter); }
  [[nodiscard]] Strings get_values(char letter) const;
  [[nodiscard]] std::string get_value(char letter) const;  // the last value; empty if there is none

  Strings operands;

 private:
  std::map<char, Strings> values_;
};

// An NHC match string: a glob, /regex/ or {range}, with an optional "!" prefix.
struct NhcMatchPattern {
  enum class Syntax { glob, regex, range };

  explicit NhcMatchPattern(std::string_view text);

  // Both ignore `is_negated`. NHC trims the lines of a file before it matches them; `allow_padding` has the same
  // effect.
  [[nodiscard]] std::string to_regex(bool allow_padding = false) const;
  [[nodiscard]] bool is_literal() const;

  // Returns the syntax of a TextPattern. `as_regex` is for the settings in which a glob matches more than it does in
  // NHC.
  [[nodiscard]] std::string to_pattern(bool as_regex = false) const;

  bool is_negated = false;
  Syntax syntax = Syntax::glob;
  std::string body;
};

// Returns a TextPattern pattern for the values that satisfy all of `matches`.
std::string intersect_matches(const Strings& matches);

// Converts "32gb" or a number of kB. The second also accepts a percentage such as "5%".
std::string convert_size(const std::string& text);
std::string convert_size_or_percent(const std::string& text);
// Converts a percentage, or a count with an optional decimal suffix: "1k" is 1000.
std::string convert_count(const std::string& text);
// Parses a non-negative decimal integer.
std::int64_t parse_unsigned(const std::string& text);

}  // namespace slurm_rt::health::nhc
