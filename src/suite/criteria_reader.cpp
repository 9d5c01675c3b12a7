#include "criteria_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "slurm_rt/base/formula.h"
#include "slurm_rt/base/regex.h"
#include "slurm_rt/config/common_fields.h"

namespace slurm_rt {
namespace {

constexpr std::int64_t kMaxCount = std::numeric_limits<std::int64_t>::max();

// Returns true if `pattern` has \n, \r or \R outside a character class. Inside one, as in [^\n], they are harmless.
bool has_line_end_escape(std::string_view pattern) {
  const auto find_last_index = [&](std::string_view terminator, std::size_t start) {
    return std::min(pattern.find(terminator, start), pattern.size()) + terminator.size() - 1;
  };
  bool in_class = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = pattern.substr(i);
    if (rest.starts_with("\\Q")) {
      i = find_last_index("\\E", i);
    } else if (rest[0] == '\\') {
      if (!in_class && rest.find_first_of("nrR") == 1) return true;
      ++i;
    } else if (in_class && rest.starts_with("[:")) {
      i = find_last_index(":]", i);
    } else if (in_class) {
      in_class = rest[0] != ']';
    } else if (rest[0] == '[') {
      in_class = true;
      // A ']' at the start of a class is a literal.
      if (rest.starts_with("[^]")) i += 2;
      if (rest.starts_with("[]")) i += 1;
    }
  }
  return false;
}

// Returns `pattern`, or throws UsageError.
std::string validate_pattern(const std::string& pattern) {
  // Variants, and tests with the same defaults, repeat their patterns; the cache avoids compiling them again.
  thread_local std::set<std::string> valid_patterns;
  if (valid_patterns.contains(pattern)) return pattern;
  if (pattern.empty()) throw UsageError("an empty pattern matches anything; write what to look for");
  // Such a pattern never matches, so as a `reject` it would never fail a case.
  if (pattern.find_first_of("\n\r") != std::string::npos || has_line_end_escape(pattern))
    throw UsageError("patterns match line by line; remove the line break, and write $ for the end of a line");
  if (pattern.contains('\b')) {
    throw UsageError("in double quotes \\b is a backspace; put the pattern in single quotes");
  }
  constexpr std::size_t kMaxCacheSize = 1000;
  if (valid_patterns.size() >= kMaxCacheSize) valid_patterns.clear();
  return *valid_patterns.insert(Regex(pattern).get_pattern()).first;
}

std::string read_pattern(TableReader& reader) {
  std::string pattern;
  if (const TomlValue* value = reader.take_value("pattern")) {
    reader.visit_string(*value, [&](const std::string& text) { pattern = validate_pattern(text); });
  }
  return pattern;
}

OutputSource read_source(TableReader& reader, OutputSource::Stream default_stream) {
  const auto stream = reader.read_choice("in", {"stdout", "stderr", "both"});
  const auto file = reader.read_string("file");
  if (stream && file) reader.add_error("file", "give either 'in' or 'file'");
  if (file) return {.stream = OutputSource::Stream::file, .file = *file};
  if (stream == "stdout") return {.stream = OutputSource::Stream::out};
  if (stream == "stderr") return {.stream = OutputSource::Stream::err};
  if (stream == "both") return {.stream = OutputSource::Stream::both};
  return {.stream = default_stream};
}

void read_counts(TableReader& reader, Expectation& expectation) {
  const auto exact_count = reader.read_integer("count", 0, kMaxCount);
  const auto min_count = reader.read_integer("min_count", 0, kMaxCount);
  const auto max_count = reader.read_integer("max_count", 0, kMaxCount);
  if (exact_count && (min_count || max_count))
    reader.add_error("count", "give either 'count', or 'min_count' and 'max_count'");
  if (min_count && max_count && *min_count > *max_count)
    reader.add_error("min_count", "'min_count' is above 'max_count'");
  expectation.min_count = exact_count.value_or(min_count.value_or(max_count == 0 ? 0 : 1));
  expectation.max_count = exact_count ? exact_count : max_count;
}

void read_expectations(TableReader& test, std::string_view key, std::vector<Expectation>& expectations) {
  const bool is_reject = key == "reject";
  // By default `expect` reads only stdout, so that an error message cannot satisfy it, and `reject` reads both streams.
  const Expectation defaults =
      is_reject ? Expectation{.source = {.stream = OutputSource::Stream::both}, .min_count = 0, .max_count = 0}
                : Expectation{};
  test.for_each_item(key, [&](const TomlValue& item) {
    Expectation& expectation = expectations.emplace_back(defaults);
    if (item.type != TomlValue::Type::table) {
      test.visit_string(item, [&](const std::string& text) { expectation.pattern = validate_pattern(text); });
      return;
    }
    test.visit_table(item, [&](TableReader& reader) {
      reader.require_key("pattern");
      expectation.pattern = read_pattern(reader);
      expectation.source = read_source(reader, defaults.source.stream);
      if (!is_reject) read_counts(reader, expectation);
    });
  });
}

// As in ReFrame, `threshold` is a fraction of the magnitude of `reference`, or an absolute value if `reference` is 0.
double compute_bound(double reference, double threshold) {
  const double bound = reference == 0 ? threshold : reference + std::abs(reference) * threshold;
  // Rounds to 14 digits, so that 15% above 100 is 115 and not 114.99999999999999.
  return parse_number(fmt::format("{:.14g}", bound)).value_or(bound);
}

void read_limits(TableReader& reader, Metric& metric) {
  metric.min = reader.read_number("min");
  metric.max = reader.read_number("max");
  const auto reference = reader.read_number("reference");
  const auto lower = reader.read_number("lower");
  const auto upper = reader.read_number("upper");
  if ((lower || upper) && !reader.has_key("reference")) {
    reader.add_error(lower ? "lower" : "upper",
                     "'lower' and 'upper' need a 'reference'; plain limits are 'min' and 'max'");
  }
  if (reference && lower) {
    if (*lower > 0 || (*reference > 0 && *lower < -1)) {
      reader.add_error("lower",
                       "'lower' is 0 or less and, for a positive reference, at least -1: -0.05 allows 5% below");
    }
    metric.min = std::max(metric.min.value_or(-HUGE_VAL), compute_bound(*reference, *lower));
  }
  if (reference && upper) {
    if (*upper < 0 || (*reference < 0 && *upper > 1)) {
      reader.add_error("upper", "'upper' is 0 or more and, for a negative reference, at most 1: 0.05 allows 5% above");
    }
    metric.max = std::min(metric.max.value_or(HUGE_VAL), compute_bound(*reference, *upper));
  }
  if (metric.min && metric.max && *metric.min > *metric.max) {
    reader.add_error("min", "the lower limit is above the upper one, so nothing could pass");
  }
}

// Returns a percentage as a fraction. A bare number is rejected, because 0.1 could mean 10% or 0.1%.
double parse_tolerance(const std::string& text) {
  const std::string_view input = trim(text);
  const double percent = input.ends_with('%') ? parse_number(input.substr(0, input.size() - 1)).value_or(0) : 0;
  if (!std::isfinite(percent) || percent <= 0)
    throw UsageError("'{}' is not a percentage above 0; write it like \"10%\"", text);
  return percent / 100;
}

void read_comparisons(TableReader& reader, Metric& metric) {
  if (const auto better = reader.read_choice("better", {"higher", "lower"}))
    metric.better = *better == "higher" ? Metric::Better::higher : Metric::Better::lower;
  metric.peers = reader.read_parsed("peers", parse_tolerance);
  metric.history = reader.read_parsed("history", parse_tolerance);
  if ((metric.peers || metric.history) && !reader.has_key("better")) {
    reader.add_error(metric.peers ? "peers" : "history",
                     R"(a comparison needs a direction: add better = "higher" or "lower")");
  }
}

void check_metric_formula(const std::string& formula, const std::vector<Metric>& earlier_metrics) {
  Strings known_names = {"job_start", "job_end"};
  for (const auto& metric : earlier_metrics) known_names.push_back(metric.name);
  for (const auto& name : get_formula_variables(formula)) {
    if (!std::ranges::contains(known_names, name))
      throw UsageError("'{}' is not a metric above this one; {}", name, format_suggestion(name, known_names));
  }
}

Metric read_metric(TableReader& reader, const std::vector<Metric>& earlier_metrics) {
  Metric metric{.name = sanitize_text(reader.get_table().key), .pattern = read_pattern(reader)};
  if (reader.has_key("pattern") == reader.has_key("formula"))
    reader.add_error("formula", "a metric needs either 'pattern' or 'formula'");
  if (const TomlValue* formula = reader.take_value("formula")) {
    reader.visit_string(*formula, [&](const std::string& text) {
      metric.formula = text;
      check_metric_formula(text, earlier_metrics);
    });
  }
  metric.source = read_source(reader, OutputSource::Stream::out);
  metric.unit = sanitize_text(reader.read_string("unit").value_or(""), 40);
  const Strings reductions = {"min", "max", "mean", "sum", "first", "last"};  // Metric::Reduce, after `only`
  if (const auto reduce = reader.read_choice("reduce", reductions)) {
    metric.reduce = static_cast<Metric::Reduce>(std::ranges::find(reductions, *reduce) - reductions.begin() + 1);
  }
  read_limits(reader, metric);
  read_comparisons(reader, metric);
  return metric;
}

}  // namespace

Criteria read_criteria(TableReader& test) {
  Criteria criteria;
  if (const TomlValue* codes = test.take_value("exit_codes")) {
    criteria.exit_codes.clear();
    if (codes->type == TomlValue::Type::list && codes->items.empty())
      test.add_error("exit_codes", "'exit_codes' is empty, so nothing could pass");
  }
  test.for_each_item("exit_codes", [&](const TomlValue& item) {
    test.visit_scalar(item, [&](const std::string& text) { criteria.exit_codes.push_back(parse_exit_status(text)); });
  });
  read_expectations(test, "expect", criteria.expectations);
  read_expectations(test, "reject", criteria.expectations);
  test.for_each_entry("metric", [&](const TomlValue& entry) {
    test.visit_table(entry,
                     [&](TableReader& reader) { criteria.metrics.push_back(read_metric(reader, criteria.metrics)); });
  });
  criteria.known_failure = sanitize_text(test.read_string("known_failure").value_or(""));
  return criteria;
}

}  // namespace slurm_rt
