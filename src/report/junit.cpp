#include "slurm_rt/report/junit.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "slurm_rt/model/samples.h"
#include "slurm_rt/report/terminal_style.h"

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxXmlTextBytes = 4000;

struct JunitCounts {
  std::size_t test_count = 0;
  std::size_t failure_count = 0;
  std::size_t error_count = 0;
  std::size_t skipped_count = 0;
  double total_seconds = 0;

  void add_case(const CaseResult& result, double seconds) {
    const Status status = result.is_inconclusive ? Status::untested : result.status;
    ++test_count;
    total_seconds += seconds;
    if (status == Status::fail) {
      ++failure_count;
    } else if (status == Status::error) {
      ++error_count;
    } else if (status != Status::pass && status != Status::flaky) {
      ++skipped_count;
    }
  }
};

// pugixml escapes markup, but does not remove the bytes that XML forbids.
void add_text_attribute(pugi::xml_node element, const char* name, std::string_view text) {
  element.append_attribute(name) = sanitize_text(text, kMaxXmlTextBytes).c_str();
}

void add_time_attribute(pugi::xml_node element, double seconds) {
  const auto milliseconds = std::llround(std::clamp(seconds, 0.0, 1e12) * 1000);
  element.append_attribute("time") =
      fmt::format(FMT_COMPILE("{}.{:03}"), milliseconds / 1000, milliseconds % 1000).c_str();
}

void set_text_lines(pugi::xml_node element, const Strings& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (&line != lines.data()) text += '\n';
    text += sanitize_text(line, kMaxXmlTextBytes);
  }
  element.text() = text.c_str();
}

void add_status_element(pugi::xml_node test_case, const CaseResult& result, const Strings& details) {
  const auto add_failure = [&](const char* name) {
    const pugi::xml_node element = test_case.append_child(name);
    add_text_attribute(element, "message", result.reason);
    add_text_attribute(element, "type", to_string(result.status));
    return element;
  };
  if (result.status == Status::fail) {
    set_text_lines(add_failure("failure"), details);
  } else if (result.status == Status::error) {
    set_text_lines(add_failure("error"), details);
  } else if (result.status == Status::flaky) {
    set_text_lines(add_failure("flakyFailure").append_child("stackTrace"), details);
  } else if (result.status != Status::pass || result.is_inconclusive) {
    // JUnit has no element for untested, planned or suspect, and these must not appear as passes.
    const std::string_view status_name =
        result.is_inconclusive ? to_string(Verdict::suspect) : to_string(result.status);
    add_text_attribute(test_case.append_child("skipped"), "message", fmt::format("{}: {}", status_name, result.reason));
  }
}

struct XmlStringWriter : pugi::xml_writer {
  void write(const void* data, std::size_t size) override { text.append(static_cast<const char*>(data), size); }

  std::string text;
};

// Serializes each <testsuite> when it is complete, because its text takes a quarter of the memory of its elements.
class JunitWriter {
 public:
  explicit JunitWriter(const RunState& run) : run_(run) {}

  void add_cluster(std::uint32_t cluster_index, const ClusterResults& results) {
    const ClusterState& cluster = run_.clusters[cluster_index];
    const Plan& plan = cluster.plan;
    for (const auto& [label, case_ids] : group_cases_by_variant(plan)) {
      begin_suite(fmt::format("{}{}.{}", run_.info.mock_file.empty() ? "" : "mock.", plan.cluster, label));
      // JUnit readers merge cases that have the same name, so each repetition gets a number.
      std::vector<unsigned> counts_by_node(plan.nodes.size());
      std::unordered_map<std::string, unsigned> counts_by_name;
      for (const CaseId id : case_ids) {
        prefetch_attempts(cluster, id);
        const NodeIds& nodes = cluster.get_case_nodes(id);
        std::string name = format_case_name(label, plan, nodes);
        unsigned& count = nodes.size() == 1 ? counts_by_node[nodes[0]] : counts_by_name[name];
        if (++count > 1) name += fmt::format(" #{}", count);
        const CaseResult& result = results.cases[id];
        add_case(name, result, get_reported_attempt(cluster.cases[id], result), format_details(cluster_index, result));
      }
      end_suite();
    }
  }

  // An error of the whole run belongs to no case, and must not let the report pass.
  void add_run_errors(const RunResults& results) {
    Strings errors = results.format_failures();
    if (results.exit_status == ExitStatus::interrupted) errors.emplace_back("the run was interrupted");
    if (total_counts_.test_count == 0) errors.emplace_back("nothing was selected");
    if (errors.empty()) return;
    begin_suite("slurm-rt");
    add_case("run", {.status = Status::error, .reason = errors[0]}, nullptr, errors);
    end_suite();
  }

  void write_document(const TextSink& sink) const {
    sink(fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="slurm-rt" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
)",
                     total_counts_.test_count, total_counts_.failure_count, total_counts_.error_count,
                     total_counts_.skipped_count, total_counts_.total_seconds));
    for (const std::string& text : suite_texts_) sink(text);
    sink("</testsuites>\n");
  }

 private:
  void begin_suite(const std::string& name) {
    suite_ = document_.append_child("testsuite");
    suite_counts_ = {};
    add_text_attribute(suite_, "name", name);
    const auto start_time = static_cast<std::time_t>(to_unix_seconds(run_.info.start_time));
    add_text_attribute(suite_, "timestamp", fmt::format("{:%FT%T}", fmt::gmtime(start_time)));
  }

  void end_suite() {
    suite_.append_attribute("tests") = suite_counts_.test_count;
    suite_.append_attribute("failures") = suite_counts_.failure_count;
    suite_.append_attribute("errors") = suite_counts_.error_count;
    suite_.append_attribute("skipped") = suite_counts_.skipped_count;
    add_time_attribute(suite_, suite_counts_.total_seconds);
    XmlStringWriter writer;
    suite_.print(writer, " ");
    suite_texts_.push_back(std::move(writer.text));
    document_.reset();
  }

  // `attempt` may be null.
  void add_case(const std::string& name, const CaseResult& result, const Attempt* attempt, const Strings& details) {
    const double seconds = attempt != nullptr ? attempt->seconds : 0;
    suite_counts_.add_case(result, seconds);
    total_counts_.add_case(result, seconds);
    pugi::xml_node test_case = suite_.append_child("testcase");
    test_case.append_attribute("classname") = suite_.attribute("name").value();
    add_text_attribute(test_case, "name", name);
    add_time_attribute(test_case, seconds);
    add_status_element(test_case, result, details);
    if (attempt == nullptr || attempt->metrics.empty()) return;
    Strings lines;
    for (const auto& [metric, value, unit] : attempt->metrics)
      lines.push_back(fmt::format(FMT_COMPILE("{} = {}{}{}"), metric, value, unit.empty() ? "" : " ", unit));
    set_text_lines(test_case.append_child("system-out"), lines);
  }

  [[nodiscard]] Strings format_details(std::uint32_t cluster_index, const CaseResult& result) const {
    const Attempt* attempt = result.deciding_attempt;
    if (result.status == Status::pass || attempt == nullptr) return {};
    Strings lines = {result.reason};
    for (const std::string& line : attempt->last_lines) lines.push_back("| " + line);
    if (attempt->job_index) {
      lines.push_back(fmt::format("output: {}/results/{}.out and .err", run_.info.directory,
                                  get_result_file_stem(cluster_index, *attempt->job_index, attempt->sequence_index)));
    }
    return lines;
  }

  const RunState& run_;
  pugi::xml_document document_;
  pugi::xml_node suite_;  // valid between begin_suite() and end_suite()
  JunitCounts suite_counts_;
  JunitCounts total_counts_;
  Strings suite_texts_;
};

}  // namespace

void write_junit_report(const RunState& run, const RunResults& results, const TextSink& sink) {
  JunitWriter writer(run);
  for (std::uint32_t i = 0; i < run.clusters.size(); ++i) writer.add_cluster(i, results.clusters[i]);
  writer.add_run_errors(results);
  writer.write_document(sink);
}

}  // namespace slurm_rt
