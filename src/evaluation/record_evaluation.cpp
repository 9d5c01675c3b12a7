#include "record_evaluation.h"

#include <algorithm>

#include "slurm_rt/base/regex.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {
namespace {

Strings read_tail_lines(const std::function<ByteSource(ByteRange)>& open, ByteRange range, std::uint64_t max_bytes) {
  std::string tail(std::min(range.end - range.begin, max_bytes), '\0');
  if (tail.empty()) return {};
  tail.resize(open({range.end - tail.size(), range.end})(tail.data(), tail.size()));
  return split(tail, "\r\n");
}

// Searches the last 16 KiB of both streams: a test may merge them, and its `after` may write further lines.
bool matches_output_tail(const Regex& pattern, const CaseRecord& record, const CaseContext& context) {
  constexpr std::uint64_t kMaxBytes = 16 << 10;
  const auto is_match = [&](const std::string& line) { return pattern.find_match(line).has_value(); };
  return std::ranges::any_of(read_tail_lines(context.open_err, record.err, kMaxBytes), is_match) ||
         std::ranges::any_of(read_tail_lines(context.open_out, record.out, kMaxBytes), is_match);
}

// The exit status does not identify this error: srun exits with an errno, and a pipeline with the status of a later
// command.
bool has_missing_program_message(const CaseRecord& record, const CaseContext& context) {
  thread_local const Regex pattern(
      R"(error: execve\(\): |: command not found$|: error while loading shared libraries: |: failed to run command |)"
      R"(: (line )?\d+: (exec: )?[^:]+: (not found|No such file or directory|Permission denied)$)");
  return matches_output_tail(pattern, record, context);
}

bool has_unreachable_controller_message(const CaseRecord& record, const CaseContext& context) {
  thread_local const Regex pattern("srun: .*Unable to (contact slurm controller|confirm allocation)");
  return matches_output_tail(pattern, record, context);
}

Attempt classify_exit_status(const CaseRecord& record, const CaseContext& context) {
  constexpr int kCannotExecute = 126;
  constexpr int kNotFound = 127;
  const int status = record.exit_status;
  if (status == kCannotExecute) return make_attempt(ErrorCode::program_not_executable);
  if (status > 128 && status <= 128 + 64) return make_attempt(ErrorCode::killed_by_signal, status - 128, status);
  if (status == kNotFound || has_missing_program_message(record, context))
    return make_attempt(ErrorCode::program_missing, status);
  return make_attempt(ErrorCode::bad_exit_status, status);
}

}  // namespace

Attempt evaluate_record(const CaseRecord& record, const Criteria& criteria, const CaseContext& context) {
  switch (record.end) {
    case CaseRecord::Termination::output_lost:
      return make_attempt(ErrorCode::output_lost);
    case CaseRecord::Termination::unkillable:
      return make_attempt(ErrorCode::unkillable_process);
    case CaseRecord::Termination::timed_out:
    case CaseRecord::Termination::exited:
      break;
  }
  const bool timed_out = record.end == CaseRecord::Termination::timed_out;
  if (!timed_out && record.is_setup_complete && std::ranges::contains(criteria.exit_codes, record.exit_status))
    return {Status::pass};
  if (!timed_out && !record.is_setup_complete && record.exit_status == kExitNoCaseDirectory)
    return make_attempt(ErrorCode::case_directory_failed);
  if (has_unreachable_controller_message(record, context)) return make_attempt(ErrorCode::srun_controller_unreachable);
  if (timed_out) {
    const std::string time_limit = format_duration(context.time_limit);
    return record.is_setup_complete ? make_attempt(ErrorCode::timed_out, time_limit)
                                    : make_attempt(ErrorCode::setup_timed_out, time_limit);
  }
  if (!record.is_setup_complete) return make_attempt(ErrorCode::setup_failed, record.exit_status);
  return classify_exit_status(record, context);
}

Strings read_last_lines(const std::function<ByteSource(ByteRange)>& open, ByteRange range) {
  constexpr std::uint64_t kMaxBytes = 2000;
  constexpr std::size_t kMaxLineCount = 5;
  const Strings tail = read_tail_lines(open, range, kMaxBytes);
  Strings lines;
  for (auto i = tail.size() - std::min(tail.size(), kMaxLineCount); i < tail.size(); ++i)
    lines.push_back(sanitize_text(tail[i], 200));
  return lines;
}

}  // namespace slurm_rt
