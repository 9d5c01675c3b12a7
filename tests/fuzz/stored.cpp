// Fuzz targets for the files in a run directory.

#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/job/result_records.h"
#include "slurm_rt/journal/journal.h"
#include "slurm_rt/report/comparison.h"
#include "slurm_rt/report/junit.h"
#include "slurm_rt/report/page.h"
#include "targets.h"

namespace slurm_rt::fuzz {

// Every report writer must handle any journal that read_journal() accepts.
void fuzz_journal(std::string_view input) {
  const RunState run = read_journal(RunDirectory(write_temp_file("run/journal.jsonl", input).parent_path()));
  const RunResults results = compute_run_results(run);
  const TextSink discard_text = [](std::string_view) {};
  write_json_report(run, results, RunStatus::finished, discard_text);
  write_junit_report(run, results, discard_text);
  write_html_report(run, results, RunStatus::finished, [](const auto&...) { return Trend(); }, discard_text);
  assert_invariant(compare_runs({run, results}, {run, results}, 0.05).rows.empty(),
                   "a run has no difference from itself");
}

void fuzz_result_records(std::string_view input) {
  const std::vector<std::size_t> file_counts = {1, 0, 2};
  const ResultRecords records = parse_records(input, file_counts);
  std::uint64_t previous_end = 0;
  for (std::size_t index = 0; index < records.cases.size(); ++index) {
    const CaseRecord& record = records.cases[index];
    assert_invariant(previous_end <= record.out.begin, "the output ranges of cases do not overlap");
    assert_invariant(record.out.begin <= record.out.end, "an output range does not end before it begins");
    assert_invariant(record.files.size() == file_counts.at(index) || record.end >= CaseRecord::Termination::unkillable,
                     "a completed case has the expected file count");
    previous_end = record.out.end;
  }
  const ResultRecords truncated_records = parse_records(input.substr(0, input.size() * 3 / 4), file_counts);
  assert_invariant(truncated_records.cases.size() <= records.cases.size(), "truncation does not add results");
  if (records.cases.empty()) throw UsageError("the input has no valid record");
}

}  // namespace slurm_rt::fuzz
