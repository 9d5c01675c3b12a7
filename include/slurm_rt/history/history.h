#pragma once

// The history: an SQLite index of the results of past runs, which can be rebuilt from their journals.

#include <map>
#include <memory>

#include "slurm_rt/base/files.h"
#include "slurm_rt/base/table.h"
#include "slurm_rt/model/samples.h"

namespace slurm_rt {

class HistoryDatabase;

// Returns the user's history file: $SLURM_RT_HISTORY, or else a file in the XDG state directory. Mock runs use a
// separate file. Returns an empty path if SLURM_RT_HISTORY is "off".
fs::path get_history_path(bool is_mock);

// The values of one series by node name, newest first.
using NodeValues = std::map<std::string, std::vector<double>, std::less<>>;

// The filter of a query. An empty member matches everything.
struct HistoryFilter {
  std::string cluster;
  Strings nodes;
  std::string test;    // a glob for test names, or the label of one variant
  std::string metric;  // a glob
  // Matches only runs of the full suite: a path as given to `run`, or "" for the built-in suite.
  std::optional<std::string> suite;
  std::optional<WallTime> since;  // the earliest start time
  unsigned limit = 20;            // the number of newest runs: in total, or for each node or metric
};

// Several processes may use one file concurrently. Every function throws SystemError, with the file's name, if the
// file is damaged, has a newer format or is inaccessible.
class History {
 public:
  enum class Access : std::uint8_t { read, write };

  // The history is empty if `file` is an empty path, or is missing and `access` is `read`.
  History(const fs::path& file, Access access);
  ~History();

  // Stores `run` in one transaction, and replaces any earlier record of it.
  void record_run(const RunState& run, const RunResults& results);

  // Deletes the runs that started before `before`, and returns their number.
  std::size_t prune_runs(WallTime before);

  // Returns each node's median in each of its newest `max_run_count` runs that started before `before`. Only conclusive
  // passes are included, and a multi-node case counts for each of its nodes.
  [[nodiscard]] NodeValues load_node_values(const Series& series, const std::string& setup, WallTime before,
                                            unsigned max_run_count) const;

  // Returns the newest `max_run_count` runs that measured `series` in `setup` and started at or before `until`, oldest
  // first.
  [[nodiscard]] Trend load_trend(const Series& series, const std::string& setup, WallTime until,
                                 unsigned max_run_count) const;

  // The tables that `slurm-rt history` prints.
  [[nodiscard]] Table query_runs(const HistoryFilter& filter) const;
  [[nodiscard]] Table query_verdicts(const HistoryFilter& filter) const;
  [[nodiscard]] Table query_results(const HistoryFilter& filter) const;
  [[nodiscard]] Table query_metric_by_run(const HistoryFilter& filter) const;
  [[nodiscard]] Table query_metric_by_node(const HistoryFilter& filter) const;
  [[nodiscard]] Table query_longest_untested(const HistoryFilter& filter) const;

 private:
  std::unique_ptr<HistoryDatabase> database_;
};

}  // namespace slurm_rt
