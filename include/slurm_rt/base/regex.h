#pragma once

// Regular expressions, through PCRE2.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "slurm_rt/base/error.h"

namespace slurm_rt {

// The search exceeded its step or stack limit, so it is unknown whether the text matches.
class RegexLimitError : public Error {
 public:
  using Error::Error;
};

// A PCRE2 pattern over bytes, in which ^ and $ match at each line. An object is not thread-safe.
class Regex {
 public:
  struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string_view value;  // the first group, or the whole match if the pattern has none
  };

  // Which ends of the text were truncated from a longer line, and so do not match ^ or $.
  struct Truncation {
    bool front;
    bool back;
  };

  explicit Regex(std::string pattern);  // throws UsageError
  Regex(Regex&& other) noexcept;
  Regex& operator=(Regex&& other) noexcept;
  ~Regex();

  [[nodiscard]] std::optional<Match> find_match(std::string_view text, std::size_t start_offset = 0,
                                                Truncation truncation = {}) const;
  [[nodiscard]] const std::string& get_pattern() const { return pattern_; }

 private:
  struct Compiled;
  std::string pattern_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace slurm_rt
