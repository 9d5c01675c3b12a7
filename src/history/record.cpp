// Inserts runs into the history, and deletes them.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "database.h"

namespace slurm_rt {
namespace {

// Returns the number of runs deleted. Each DELETE constrains a full prefix of its table's primary key, so that it reads
// no row that remains.
std::size_t delete_runs(SQLite::Database& sqlite, std::int64_t first_key, std::int64_t last_key) {
  for (const char* table_and_condition :
       {"results WHERE", "tallies WHERE", "run_suites WHERE", "verdicts WHERE node IN (SELECT id FROM nodes) AND",
        "measurements WHERE series IN (SELECT id FROM series) AND",
        "spreads WHERE series IN (SELECT id FROM series) AND"}) {
    sqlite.exec(fmt::format("DELETE FROM {} run BETWEEN {} AND {}", table_and_condition, first_key, last_key));
  }
  return sqlite.exec(fmt::format("DELETE FROM runs WHERE id BETWEEN {} AND {}", first_key, last_key));
}

// A table that maps the values of unique `columns` to a row id.
class LookupTable {
 public:
  LookupTable(SQLite::Database& sqlite, std::string_view table, std::string_view columns, std::string_view placeholders)
      : sqlite_(sqlite),
        select_(sqlite, fmt::format("SELECT id FROM {} WHERE ({}) = ({})", table, columns, placeholders)),
        insert_(sqlite, fmt::format("INSERT INTO {} ({}) VALUES ({})", table, columns, placeholders)) {}

  template <class... Values>
  std::int64_t find_or_insert_row(const Values&... values) {
    if (bind_values(select_, values...).executeStep()) return select_.getColumn(0).getInt64();
    bind_values(insert_, values...).exec();
    return sqlite_.getLastInsertRowid();
  }

 private:
  SQLite::Database& sqlite_;
  SQLite::Statement select_;
  SQLite::Statement insert_;
};

// Inserts the rows of one cluster of one run.
class ClusterRecorder {
 public:
  ClusterRecorder(SQLite::Database& sqlite, std::int64_t run_key, const RunInfo& info, const ClusterState& cluster,
                  const ClusterResults& results)
      : sqlite_(sqlite), run_key_(run_key), info_(info), cluster_(cluster), plan_(cluster.plan), results_(results) {}

  void record_cluster() {
    LookupTable nodes(sqlite_, "nodes", "name, cluster", "?, ?");
    for (const PlanNode& node : plan_.nodes)
      node_row_ids_.push_back(nodes.find_or_insert_row(node.name, plan_.cluster));
    LookupTable tests(sqlite_, "tests", "label, name", "?, ?");
    for (const Task& task : plan_.tasks)
      test_row_ids_.push_back(task.role == Task::Role::test ? tests.find_or_insert_row(task.get_label(), task.name)
                                                            : 0);
    record_verdicts();
    record_results();
    record_measurements();
  }

 private:
  void record_verdicts() {
    SQLite::Statement insert_verdict(sqlite_, "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, nullif(?, ''))");
    for (NodeId id = 0; id < results_.nodes.size(); ++id) {
      const NodeResult& result = results_.nodes[id];
      if (result.verdict == Verdict::not_selected) continue;
      bind_values(insert_verdict, node_row_ids_[id], run_key_, static_cast<int>(result.verdict), result.reason).exec();
    }
    const auto count_nodes = [&](Verdict verdict) -> std::int64_t {
      return std::ranges::count(results_.nodes, verdict, &NodeResult::verdict);
    };
    SQLite::Statement insert_counts(sqlite_, "INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?, ?)");
    bind_values(insert_counts, run_key_, plan_.cluster, count_nodes(Verdict::pass), count_nodes(Verdict::fail),
                count_nodes(Verdict::suspect), count_nodes(Verdict::untested));
    insert_counts.exec();
  }

  void record_results() {
    std::vector<CaseIds> cases_by_node(plan_.nodes.size());  // insertion is fastest in primary key order
    for (CaseId id = 0; id < plan_.cases.size(); ++id) {
      if (plan_.get_case_task(id).role != Task::Role::test) continue;
      for (const NodeId node : cluster_.get_case_nodes(id)) cases_by_node[node].push_back(id);
    }
    SQLite::Statement insert(sqlite_, "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, nullif(?, ''))");
    for (NodeId node = 0; node < cases_by_node.size(); ++node) {
      for (const CaseId id : cases_by_node[node]) {
        const CaseResult& result = results_.cases[id];
        bind_values(insert, run_key_, node_row_ids_[node], id, test_row_ids_[plan_.cases[id].task_id],
                    static_cast<int>(result.status), result.reason);
        insert.exec();
      }
    }
  }

  // Returns a mask, by NodeId, of the return candidates that stay drained. Their values must not enter a baseline.
  [[nodiscard]] std::vector<bool> find_unreturned_nodes() const {
    std::vector<bool> is_unreturned(plan_.nodes.size());
    for (const ReturnCandidate& candidate : plan_.return_batch.candidates) {
      for (const NodeId id : plan_.find_node_ids({candidate.node})) is_unreturned[id] = true;
    }
    for (const NodeChange& change : results_.changes) {
      if (change.kind != NodeChange::Kind::returned) continue;
      for (const NodeId id : plan_.find_node_ids({change.node})) is_unreturned[id] = false;
    }
    return is_unreturned;
  }

  void record_measurements() {
    LookupTable setups(sqlite_, "setups", "setup", "?");
    std::vector<std::int64_t> setup_ids(plan_.tasks.size());
    for (TaskId task_id = 0; task_id < setup_ids.size(); ++task_id) {
      if (!plan_.tasks[task_id].spec.criteria.metrics.empty())
        setup_ids[task_id] = setups.find_or_insert_row(format_setup_key(info_, plan_, task_id));
    }
    const std::vector<bool> is_unreturned = find_unreturned_nodes();
    LookupTable series_table(sqlite_, "series", "cluster, test, metric, unit", "?, ?, ?, ?");
    SQLite::Statement insert_value(sqlite_,
                                   "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0))");
    SQLite::Statement insert_spread(sqlite_, "INSERT OR REPLACE INTO spreads VALUES (?, ?, ?, ?, ?, ?, ?)");
    for (const auto& [series, samples] : collect_samples(cluster_, results_)) {
      const auto test_id = test_row_ids_[plan_.cases[samples[0].id].task_id];
      const auto series_id = series_table.find_or_insert_row(series.cluster, test_id, series.metric, series.unit);
      for (const auto& [case_id, value] : samples) {
        const CaseResult& result = results_.cases[case_id];
        const NodeIds& nodes = cluster_.get_case_nodes(case_id);
        const bool is_in_baseline = result.status == Status::pass && !result.is_inconclusive &&
                                    std::ranges::none_of(nodes, [&](NodeId id) { return is_unreturned[id]; });
        const std::int64_t baseline_id = is_in_baseline ? setup_ids[plan_.cases[case_id].task_id] : 0;
        for (const NodeId node : nodes) {
          bind_values(insert_value, series_id, run_key_, node_row_ids_[node], case_id, static_cast<int>(result.status),
                      value, baseline_id);
          insert_value.exec();
        }
      }
      const auto [min, median, max] = summarize_samples(samples);
      const auto setup_id = setups.find_or_insert_row(format_setup_key(info_, plan_, samples));
      const auto sample_count = static_cast<std::int64_t>(samples.size());
      bind_values(insert_spread, series_id, run_key_, sample_count, min, median, max, setup_id).exec();
    }
  }

  SQLite::Database& sqlite_;
  std::int64_t run_key_;
  const RunInfo& info_;
  const ClusterState& cluster_;
  const Plan& plan_;
  const ClusterResults& results_;
  std::vector<std::int64_t> node_row_ids_;  // by NodeId
  std::vector<std::int64_t> test_row_ids_;  // by TaskId; 0 for a build or fetch
};

// Deletes any earlier record of the run, inserts its `runs` row, and returns the key of that row.
std::int64_t insert_run(SQLite::Database& sqlite, const RunInfo& info, ExitStatus exit_status) {
  SQLite::Statement select(sqlite, "SELECT id FROM runs WHERE name = ?");
  if (bind_values(select, info.id).executeStep()) {
    const std::int64_t previous_key = select.getColumn(0).getInt64();
    delete_runs(sqlite, previous_key, previous_key);
  }
  const SuiteRequest& suites = info.request.suites;
  const std::string suite_paths = join(suites.paths, " ");
  SQLite::Statement insert(sqlite, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)");
  // Runs that start in the same microsecond get consecutive keys.
  std::int64_t run_key = to_run_key(info.start_time);
  while (bind_values(insert, run_key, info.id, info.directory, suite_paths, std::to_underlying(exit_status)).exec() ==
         0)
    ++run_key;

  if (suites.name_globs.empty() && suites.tags.empty() && info.rerun_of.empty()) {
    SQLite::Statement insert_suite(sqlite, "INSERT OR IGNORE INTO run_suites VALUES (?, ?)");
    for (const std::string& path : suites.paths.empty() ? Strings{""} : suites.paths)
      bind_values(insert_suite, to_suite_key(path), run_key).exec();
  }
  return run_key;
}

}  // namespace

void History::record_run(const RunState& run, const RunResults& results) {
  database_->run_write_transaction([&](SQLite::Database& sqlite) {
    const std::int64_t run_key = insert_run(sqlite, run.info, results.exit_status);
    for (std::size_t i = 0; i < run.clusters.size(); ++i)
      ClusterRecorder(sqlite, run_key, run.info, run.clusters[i], results.clusters[i]).record_cluster();
    // The statuses up to `flaky` are pass, fail and flaky: those of a test that ran.
    return sqlite.exec(
        fmt::format(R"(INSERT INTO latest SELECT test, node, run FROM results WHERE run = {} AND status <= {}
                                      ON CONFLICT (test, node) DO UPDATE SET run = max(run, excluded.run))",
                    run_key, std::to_underlying(Status::flaky)));
  });
}

std::size_t History::prune_runs(WallTime before) {
  const std::size_t deleted_count = database_->run_write_transaction([&](SQLite::Database& sqlite) {
    const std::size_t run_count = delete_runs(sqlite, 0, to_run_key(before) - 1);
    if (run_count > 0) {
      sqlite.exec(R"(DELETE FROM latest WHERE run NOT IN (SELECT id FROM runs);
                     DELETE FROM nodes WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE node = nodes.id)
                       AND NOT EXISTS (SELECT 1 FROM results WHERE run IN (SELECT id FROM runs) AND node = nodes.id);
                     DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM spreads WHERE series = series.id))");
    }
    return run_count;
  });
  if (deleted_count > 0) database_->vacuum_file();
  return deleted_count;
}

}  // namespace slurm_rt
