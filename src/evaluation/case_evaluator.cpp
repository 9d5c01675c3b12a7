#include "slurm_rt/evaluation/case_evaluator.h"

#include <algorithm>
#include <map>

#include "metric_accumulator.h"
#include "record_evaluation.h"
#include "slurm_rt/base/formula.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

using Stream = OutputSource::Stream;

// Returns whether a pattern that is configured with `configured` applies to the stream or file `actual`.
bool includes_source(const OutputSource& configured, const OutputSource& actual) {
  return configured == actual || (configured.stream == Stream::both && actual.stream != Stream::file);
}

std::string describe_source(const OutputSource& source) {
  if (source.stream == Stream::file) return sanitize_text(source.file);
  return source.stream == Stream::err ? "standard error" : "the output";
}

Attempt check_match_count(const Expectation& expectation, std::uint64_t count, const std::string& line) {
  if (count >= expectation.min_count && count <= expectation.max_count.value_or(count)) return {Status::pass};
  const std::string pattern = sanitize_text(expectation.pattern, 200);
  const std::string source = describe_source(expectation.source);
  if (expectation.max_count == 0) return make_attempt(ErrorCode::pattern_rejected, source, pattern, line);
  if (count == 0) return make_attempt(ErrorCode::pattern_missing, source, pattern);
  const bool is_too_few = count < expectation.min_count;
  std::string_view qualifier = is_too_few ? "at least " : "at most ";
  if (expectation.max_count == expectation.min_count) qualifier = "";
  return make_attempt(ErrorCode::wrong_match_count, pattern, format_count(count, "time"), source, qualifier,
                      is_too_few ? expectation.min_count : expectation.max_count.value_or(0));
}

// Only exit status 1, a failed check, counts against the node. A missing slurm-rt or health file does not.
void apply_health_check_status(Attempt& attempt, int exit_status) {
  const std::string& reason = attempt.last_lines.empty() ? attempt.reason : attempt.last_lines.back();
  if (exit_status == 1) {
    set_error(attempt, ErrorCode::health_check_failed, reason);
  } else if (exit_status == kExitCheckNotApplicable) {
    set_error(attempt, ErrorCode::health_check_not_applicable, reason);
  } else {
    set_error(attempt, ErrorCode::health_check_not_run, reason);
  }
}

}  // namespace

struct CaseEvaluator::Matches {
  std::vector<std::uint64_t> counts;            // for each expectation
  Strings rejected_lines;                       // for each expectation: the first line that a `reject` matched
  std::vector<MetricAccumulator> accumulators;  // for each metric
};

CaseEvaluator::CaseEvaluator(const Task& task) : task_(task) {
  for (const auto& expectation : task.spec.criteria.expectations) expectations_.emplace_back(expectation.pattern);
  for (const auto& metric : task.spec.criteria.metrics) metrics_.emplace_back(metric.pattern);
}

void CaseEvaluator::search_output(const OutputSource& source, const ByteSource& bytes, Matches& matches) const {
  const Criteria& criteria = task_.spec.criteria;
  const auto needs_more_matches = [&](std::size_t i) {
    const Expectation& expectation = criteria.expectations[i];
    const std::uint64_t count = matches.counts[i];
    return expectation.max_count ? *expectation.max_count > 0 || count == 0 : count < expectation.min_count;
  };
  const auto is_expectation_active = [&](std::size_t i) {
    return includes_source(criteria.expectations[i].source, source) && needs_more_matches(i);
  };
  const auto is_metric_active = [&](const Metric& metric) {
    return metric.formula.empty() && includes_source(metric.source, source);
  };
  const auto read_while_needed = [&](char* buffer, std::size_t capacity) {
    bool is_needed = std::ranges::any_of(criteria.metrics, is_metric_active);
    for (std::size_t i = 0; i < expectations_.size(); ++i) is_needed = is_needed || is_expectation_active(i);
    return is_needed ? bytes(buffer, capacity) : 0;
  };
  for_each_block(read_while_needed, [&](const TextBlock& block) {
    for (std::size_t i = 0; i < expectations_.size(); ++i) {
      if (!is_expectation_active(i)) continue;
      expectations_[i].for_each_match(block, [&](std::string_view, std::size_t position) {
        if (++matches.counts[i] == 1 && criteria.expectations[i].max_count == 0)
          matches.rejected_lines[i] = sanitize_text(block.get_line(position), 200);
        return needs_more_matches(i);
      });
    }
    for (std::size_t i = 0; i < metrics_.size(); ++i) {
      if (!is_metric_active(criteria.metrics[i])) continue;
      metrics_[i].for_each_match(block, [&](std::string_view value, std::size_t) {
        matches.accumulators[i].add_match(value);
        return true;
      });
    }
  });
}

Attempt CaseEvaluator::evaluate_output(const CaseRecord& record, const CaseContext& context) const {
  const Criteria& criteria = task_.spec.criteria;
  Matches matches{.counts = std::vector<std::uint64_t>(expectations_.size()),
                  .rejected_lines = Strings(expectations_.size()),
                  .accumulators = std::vector<MetricAccumulator>(metrics_.size())};
  search_output({Stream::out}, context.open_out(record.out), matches);
  search_output({Stream::err}, context.open_err(record.err), matches);
  const Strings files = criteria.get_files();
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& range = record.files.at(i);
    if (!range) return make_attempt(ErrorCode::output_file_missing, sanitize_text(files[i]));
    search_output({Stream::file, files[i]}, context.open_out(*range), matches);
  }

  Attempt attempt{Status::pass};
  const auto keep_first_error = [&](Attempt result) {
    if (attempt.status == Status::pass) attempt = std::move(result);
  };
  for (std::size_t i = 0; i < expectations_.size(); ++i) {
    keep_first_error(check_match_count(criteria.expectations[i], matches.counts[i], matches.rejected_lines[i]));
  }
  std::vector<Measurement> measurements;
  std::map<std::string, double> variables = {{"job_start", context.job_start}, {"job_end", context.job_end}};
  for (std::size_t i = 0; i < metrics_.size(); ++i) {
    const Metric& metric = criteria.metrics[i];
    bool has_all_inputs = true;
    const auto get_variable = [&](const std::string& name) {
      has_all_inputs = has_all_inputs && variables.contains(name);
      return has_all_inputs ? variables[name] : 0;
    };
    auto value = metric.formula.empty() ? matches.accumulators[i].get_value(metric)
                                        : evaluate_formula(metric.formula, get_variable);
    keep_first_error(value ? check_limits(metric, *value) : std::move(value.error()));
    if (value && has_all_inputs && std::isfinite(*value)) {
      variables[metric.name] = *value;
      measurements.push_back({.name = metric.name, .value = *value, .unit = metric.unit});
    }
  }
  attempt.metrics = std::move(measurements);
  return attempt;
}

Attempt CaseEvaluator::evaluate_case(const CaseRecord& record, const CaseContext& context) const {
  const Criteria& criteria = task_.spec.criteria;
  Attempt attempt = evaluate_record(record, criteria, context);
  try {
    if (attempt.status == Status::pass) attempt = evaluate_output(record, context);
  } catch (const RegexLimitError& error) {
    attempt = make_attempt(ErrorCode::regex_limit_exceeded, error.what());
  }
  if (attempt.status != Status::pass) {
    attempt.last_lines = read_last_lines(context.open_out, record.out);
    for (auto& line : read_last_lines(context.open_err, record.err)) attempt.last_lines.push_back(std::move(line));
  }
  if (criteria.health_check && record.is_setup_complete && record.end == CaseRecord::Termination::exited &&
      record.exit_status != 0) {
    apply_health_check_status(attempt, record.exit_status);
  }
  if (!criteria.known_failure.empty() && attempt.status == Status::fail) {
    set_error(attempt, ErrorCode::known_failure, criteria.known_failure, attempt.reason);
  } else if (!criteria.known_failure.empty() && attempt.status == Status::pass) {
    attempt.reason = "passed, though it is marked as a known failure";
  }
  if (record.end == CaseRecord::Termination::exited) attempt.exit_status = record.exit_status;
  attempt.seconds = record.seconds;
  attempt.out = record.out;
  attempt.err = record.err;
  return attempt;
}

}  // namespace slurm_rt
