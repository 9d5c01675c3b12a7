#include "report_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "slurm_rt/base/error.h"
#include "slurm_rt/history/history.h"
#include "slurm_rt/report/junit.h"
#include "slurm_rt/report/page.h"

namespace slurm_rt {
namespace {

// Links and devices, such as /dev/stdout, must be written through, not replaced.
bool is_replaceable(const fs::path& file) {
  std::error_code ignored;
  const auto status = fs::symlink_status(file, ignored);
  return !fs::exists(status) || fs::is_regular_file(status);
}

fs::path prepare_report_path(const std::string& input, const fs::path& other_report) {
  if (input.empty()) throw UsageError("name a file");
  fs::path file = fs::absolute(input).lexically_normal();
  if (file == other_report) throw UsageError("{} is named for both reports; give each its own file", input);
  std::error_code error;
  if (fs::is_directory(file, error) || !file.has_filename()) throw UsageError("{} is a directory; name a file", input);
  fs::create_directories(file.parent_path(), error);
  const fs::path checked_path = is_replaceable(file) || !fs::exists(file, error) ? file.parent_path() / "" : file;
  if (access(checked_path.c_str(), W_OK) != 0) throw UsageError("cannot write {}: {}", input, format_errno());
  return file;
}

bool write_report(const fs::path& file, const std::function<void(const TextSink&)>& write_content) {
  if (file.empty()) return true;
  const auto write_to_fd = [&](int fd) { write_content([&](std::string_view text) { write_all(fd, text, file); }); };
  try {
    if (is_replaceable(file)) {
      write_file_atomically(file, write_to_fd);
    } else {
      write_to_fd(open_file(file, O_WRONLY | O_CREAT | O_TRUNC).get());
    }
    return true;
  } catch (const SystemError& error) {
    print_diagnostic(fmt::format("{}; 'slurm-rt report' can write it later", error.what()));
    return false;
  }
}

void write_html_with_trends(const RunState& run, const RunResults& results, RunStatus status, const TextSink& sink) {
  constexpr unsigned kMaxTrendRunCount = 40;
  std::optional<History> history;
  bool is_history_usable = true;
  const auto load_trend = [&](const Series& series, const std::string& setup_key) -> Trend {
    try {
      if (is_history_usable && !history)
        history.emplace(get_history_path(!run.info.mock_file.empty()), History::Access::read);
      if (is_history_usable) return history->load_trend(series, setup_key, run.info.start_time, kMaxTrendRunCount);
    } catch (const SystemError& error) {
      print_diagnostic(fmt::format("the page has no trends: {}", error.what()));
      is_history_usable = false;
    }
    return {};
  };
  write_html_report(run, results, status, load_trend, sink);
}

}  // namespace

void declare_report_files(CommandLine& command, ReportFiles& files) {
  command.add_option(
      "--junit", "FILE", [&files](const std::string& input) { files.junit = prepare_report_path(input, files.html); },
      "Also write the results as JUnit XML");
  command.add_option(
      "--html", "FILE", [&files](const std::string& input) { files.html = prepare_report_path(input, files.junit); },
      "Also write the results as one web page");
}

bool write_report_files(const ReportFiles& files, const RunState& run, const RunResults& results, RunStatus status) {
  const bool is_junit_written =
      write_report(files.junit, [&](const TextSink& sink) { write_junit_report(run, results, sink); });
  const bool is_html_written =
      write_report(files.html, [&](const TextSink& sink) { write_html_with_trends(run, results, status, sink); });
  return is_junit_written && is_html_written;
}

}  // namespace slurm_rt
