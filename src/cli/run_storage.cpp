#include "run_storage.h"

#include "run_output.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/diagnosis/run_results.h"
#include "slurm_rt/history/history.h"

namespace slurm_rt {
namespace {

// A failure is only a warning, since the run's results do not depend on the history.
void add_to_history(const RunState& run, const RunResults& results) {
  try {
    if (const fs::path file = get_history_path(!run.info.mock_file.empty()); !file.empty())
      History(file, History::Access::write).record_run(run, results);
  } catch (const SystemError& error) {
    print_diagnostic(fmt::format("this run was not added to the history: {}", error.what()));
  }
}

}  // namespace

HistoryLookup make_history_lookup() {
  return [](const RunInfo& info, const Plan& plan, TaskId task, const Series& series, unsigned max_count) {
    return History(get_history_path(!info.mock_file.empty()), History::Access::read)
        .load_node_values(series, format_setup_key(info, plan, task), info.start_time, max_count);
  };
}

RunState finish_and_save_run(Run& run) {
  RunState state = run.finish();
  save_run_results(state);
  return state;
}

void save_run_results(RunState& state) {
  const fs::path report = RunDirectory(state.info.directory).get_report_path();
  const RunResults results = compute_run_results(state);
  try {
    write_file_atomically(report, [&](int file) {
      write_json_report(state, results, get_run_status(state, false),
                        [&](std::string_view text) { write_all(file, text, report); });
    });
  } catch (const SystemError& error) {
    if (state.ended && state.ended->failure.empty()) state.ended->failure = error.what();
  }
  add_to_history(state, results);
}

}  // namespace slurm_rt
