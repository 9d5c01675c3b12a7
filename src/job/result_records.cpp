#include "slurm_rt/job/result_records.h"

#include <algorithm>
#include <utility>

namespace slurm_rt {
namespace {

// "end CASE_INDEX case|file KIND STATUS MILLISECONDS OUT_SIZE ERR_SIZE"
struct EndRecord {
  CaseRecord::Termination kind;
  int status;
  double seconds;
  std::uint64_t out_size;
  std::uint64_t err_size;
};

std::optional<EndRecord> parse_end_record(const Strings& words, std::string_view step) {
  // In the order of CaseRecord::Termination.
  static constexpr std::array<std::string_view, 4> kKindNames = {"exited", "timeout", "stuck", "lost"};
  if (words.size() != 8 || words[0] != "end" || words[2] != step) return std::nullopt;
  const auto* const kind_name = std::ranges::find(kKindNames, words[3]);
  if (kind_name == kKindNames.end()) return std::nullopt;
  const auto status = parse_integer(words[4]).value_or(-1);
  const auto milliseconds = parse_integer(words[5]);  // negative if the node's clock was set back
  const auto out_size = parse_integer(words[6]).value_or(-1);
  const auto err_size = parse_integer(words[7]).value_or(-1);
  if (status < 0 || status > 255 || !milliseconds || out_size < 0 || err_size < 0) return std::nullopt;
  return EndRecord{.kind = static_cast<CaseRecord::Termination>(kind_name - kKindNames.begin()),
                   .status = static_cast<int>(status),
                   .seconds = std::max(0.0, static_cast<double>(*milliseconds) / 1000),
                   .out_size = static_cast<std::uint64_t>(out_size),
                   .err_size = static_cast<std::uint64_t>(err_size)};
}

}  // namespace

ResultRecords parse_records(std::string_view text, const std::vector<std::size_t>& file_counts) {
  ResultRecords records{.is_claimed_by_client = text == kClientClaimRecord};
  const Strings lines = split(text.substr(0, text.rfind('\n') + 1), "\n");
  const Strings header = split(lines.empty() ? "" : lines[0], " ");
  if (records.is_claimed_by_client || header.size() < 2 || header[0] != "slurm-rt-records" || header[1] != "1")
    return records;
  records.started = true;
  if (header.size() > 2) records.nodes = header[2];

  CaseRecord current;
  bool has_case_ended = false;
  std::uint64_t out_size = 0;
  std::uint64_t err_size = 0;
  for (std::size_t i = 1; i < lines.size() && records.cases.size() < file_counts.size(); ++i) {
    const Strings words = split(lines[i], " ");
    if (words.size() < 2 || words[1] != std::to_string(records.cases.size())) break;
    records.next_case_started = true;
    records.called_srun = words[0] == "srun";
    if (words[0] == "ready" && !has_case_ended) {
      current.is_setup_complete = true;
      continue;
    }
    const auto end = parse_end_record(words, has_case_ended ? "file" : "case");
    if (!end || end->out_size < out_size || end->err_size < err_size) break;
    const ByteRange out{std::exchange(out_size, end->out_size), end->out_size};
    const ByteRange err{std::exchange(err_size, end->err_size), end->err_size};
    const bool is_aborted =
        end->kind == CaseRecord::Termination::unkillable || end->kind == CaseRecord::Termination::output_lost;
    if (has_case_ended) {
      const bool is_readable = end->kind == CaseRecord::Termination::exited && end->status == 0;
      current.files.push_back(is_readable ? std::optional(out) : std::nullopt);
      if (is_aborted) current.end = end->kind;
    } else {
      current = {.end = end->kind,
                 .is_setup_complete = current.is_setup_complete,
                 .exit_status = end->status,
                 .seconds = end->seconds,
                 .out = out,
                 .err = err};
      has_case_ended = true;
    }
    if (is_aborted || current.files.size() == file_counts[records.cases.size()]) {
      records.cases.push_back(std::exchange(current, {}));
      records.next_case_started = false;
      has_case_ended = false;
    }
  }
  return records;
}

}  // namespace slurm_rt
