// The limits and patterns with which a check compares what it reads.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "slurm_rt/base/regex.h"
#include "slurm_rt/base/strings.h"

namespace slurm_rt::health {

enum class Unit { count, number, bytes, seconds };  // a count is an integer

// An absolute value or a percentage.
struct Amount {
  double value = 0;
  bool is_percent = false;

  [[nodiscard]] double resolve_value(double total) const { return is_percent ? value * total / 100 : value; }
};

struct Range {
  Unit unit = Unit::count;
  std::optional<Amount> min;
  std::optional<Amount> max;
  bool is_max_exclusive = false;

  [[nodiscard]] bool is_set() const { return min || max; }
  [[nodiscard]] bool is_exact() const;
  [[nodiscard]] Range with_default(const Range& default_range) const { return is_set() ? *this : default_range; }
  // Percentages are relative to `total`. `tolerance` extends both limits.
  [[nodiscard]] bool contains(double value, double total = 0, double tolerance = 0) const;
  [[nodiscard]] std::string format_amount(Amount amount) const;
  [[nodiscard]] std::string format_limits() const;  // "8", "at least 10%", "1 GiB to 2 GiB"
};

inline constexpr Range kAtLeastOne{.min = Amount{1}};
inline constexpr Range kAtMostZero{.max = Amount{0}};

// A glob that must match the whole text, or "re:" and a regex to search for. A leading "!" negates either. A
// default-constructed pattern matches every text.
class TextPattern {
 public:
  TextPattern() = default;
  explicit TextPattern(std::string input);  // throws UsageError

  [[nodiscard]] bool is_set() const { return !input_.empty(); }
  [[nodiscard]] bool is_regex() const { return regex_ != nullptr; }
  [[nodiscard]] const std::string& get_input() const { return input_; }
  [[nodiscard]] const std::string& get_glob() const { return glob_; }
  [[nodiscard]] bool matches_text(const std::string& text) const;
  // Returns true if one of `aliases` matches or, for a negated pattern, if none does.
  [[nodiscard]] bool matches_any(const Strings& aliases) const;

 private:
  [[nodiscard]] bool matches_ignoring_negation(const std::string& text) const;

  std::string input_;
  std::string glob_;
  std::shared_ptr<const Regex> regex_;
  bool is_negated_ = false;
};

// Each regex of `expect` must match a line of a text, and no regex of `reject` may match any.
struct LinePatterns {
  std::vector<Regex> expect;
  std::vector<Regex> reject;

  [[nodiscard]] bool is_set() const { return !expect.empty() || !reject.empty(); }
};

}  // namespace slurm_rt::health
