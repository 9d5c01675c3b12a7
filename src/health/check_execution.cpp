#include "slurm_rt/health/check_execution.h"

#include <algorithm>

namespace slurm_rt::health {
namespace {

struct NumberedLine {
  std::size_t number;
  std::string_view text;
};

std::optional<NumberedLine> find_matching_line(const Regex& regex, std::string_view text) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (regex.find_match(line)) return NumberedLine{number, line};
  }
  return std::nullopt;
}

std::string join_findings(const Strings& findings) {
  constexpr std::size_t kMaxListedCount = 6;
  if (findings.size() <= kMaxListedCount + 1) return join(findings, "; ");
  const Strings listed(findings.begin(), findings.begin() + kMaxListedCount);
  return fmt::format("{}; and {} more", join(listed, "; "), findings.size() - kMaxListedCount);
}

}  // namespace

void CheckExecution::report_finding(CheckStatus status, std::string message) {
  if (status > status_) findings_.clear();
  status_ = std::max(status_, status);
  if (status == status_) findings_.push_back(std::move(message));
}

void CheckExecution::check_count(std::string_view plural_noun, double count, const Range& range) {
  if (!range.is_set()) return;
  const bool is_in_range = range.contains(count);
  if (range.is_exact() && range.format_limits() != "0") {
    report_finding(is_in_range ? CheckStatus::pass : CheckStatus::fail,
                   fmt::format("{} of {} {}", count, range.format_limits(), plural_noun));
  } else if (is_in_range) {
    report_pass(fmt::format("{} {}", count, plural_noun));
  } else {
    report_failure("{} {}, expected {}", count, plural_noun, range.format_limits());
  }
}

void CheckExecution::check_value(std::string_view label, std::optional<double> value, const Range& range, double total,
                                 double tolerance) {
  if (!range.is_set()) return;
  if (!value) {
    report_unknown(fmt::format("cannot read {}", label));
    return;
  }
  std::string message = fmt::format("{} is {}", label, range.format_amount({*value}));
  const bool has_percent_limit = (range.min && range.min->is_percent) || (range.max && range.max->is_percent);
  if (has_percent_limit && total > 0) message += fmt::format(" ({:.1f}%)", *value * 100 / total);
  if (range.contains(*value, total, tolerance)) {
    report_pass(std::move(message));
  } else {
    report_failure("{}, expected {}", message, range.format_limits());
  }
}

void CheckExecution::check_lines(std::string_view label, std::string_view text, const LinePatterns& patterns,
                                 bool quote_line) {
  for (const auto& regex : patterns.reject) {
    if (const auto line = find_matching_line(regex, text)) {
      report_failure("line {} of {} matches '{}'{}", line->number, label, regex.get_pattern(),
                     quote_line ? ": " + sanitize_text(line->text, 160) : "");
    }
  }
  for (const auto& regex : patterns.expect) {
    if (!find_matching_line(regex, text)) report_failure("no line of {} matches '{}'", label, regex.get_pattern());
  }
}

CheckResult execute_check(const Check& check, CheckExecution execution) {
  try {
    check.type->run(execution);
  } catch (const std::exception& error) {
    execution.report_unknown(error.what());
  }
  return {.name = check.name,
          .status = execution.get_status(),
          .message = sanitize_text(join_findings(execution.get_findings()), 480),
          .is_partial = execution.is_partial,
          .saved_state = std::move(execution.saved_state)};
}

}  // namespace slurm_rt::health
