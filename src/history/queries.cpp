// The queries of `slurm-rt history`. CROSS JOIN fixes the join order, so that each query starts from the few rows that
// its filter names, and reaches the large tables by primary key.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "database.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kMatchingTests = "(SELECT id FROM tests WHERE :test IN ('', label) OR name GLOB :test)";
// The setup of the `spreads` row whose alias is `p`.
constexpr std::string_view kSetupColumn =
    "(SELECT replace(setup, char(10), ', ') FROM setups WHERE id = p.setup) AS setup";

std::string format_time_column(std::string_view run_column, std::string_view alias = "started") {
  return fmt::format("strftime('%Y-%m-%dT%H:%M:%SZ', {} / 1000000, 'unixepoch') AS {}", run_column, alias);
}

std::string format_matching_series() {
  return fmt::format(R"((SELECT series.id, cluster, label, metric, nullif(unit, '') AS unit
                         FROM series JOIN tests ON tests.id = test
                         WHERE :cluster IN ('', cluster) AND test IN {} AND (:metric = '' OR metric GLOB :metric)))",
                     kMatchingTests);
}

// Returns a subquery for the newest run that tested the node whose alias is `n`.
std::string format_last_tested_run(const HistoryFilter& filter) {
  if (!filter.test.empty())
    return fmt::format("(SELECT max(run) FROM latest WHERE node = n.id AND test IN {})", kMatchingTests);
  constexpr std::string_view kSuiteCondition = R"(AND +run IN (SELECT run FROM run_suites WHERE suite = :suite)
                                                  AND run <= (SELECT max(run) FROM run_suites WHERE suite = :suite))";
  return fmt::format("(SELECT run FROM verdicts WHERE node = n.id AND verdict <> {} {} ORDER BY run DESC LIMIT 1)",
                     std::to_underlying(Verdict::untested), filter.suite ? kSuiteCondition : "");
}

// Returns a join of :node (alias `n`) with its verdicts (alias `v`) in the newest runs that satisfy `condition`.
// `condition` refers to the verdict as `w`.
std::string format_node_runs_join(std::string_view condition) {
  return fmt::format(
      R"(nodes n CROSS JOIN verdicts v ON n.name = :node AND :cluster IN ('', n.cluster) AND v.node = n.id
                          AND v.run IN (SELECT run FROM verdicts w WHERE node = n.id AND run >= :since AND {}
                                        ORDER BY run DESC LIMIT :limit)
                        CROSS JOIN runs ON runs.id = v.run)",
      condition);
}

// A statement whose parameters are named after the members of HistoryFilter.
class FilteredQuery {
 public:
  FilteredQuery(SQLite::Database& sqlite, const std::string& query, const HistoryFilter& filter)
      : statement_(sqlite, query), nodes_(filter.nodes) {
    bind_if_used(":cluster", filter.cluster);
    bind_if_used(":test", filter.test);
    bind_if_used(":metric", filter.metric);
    bind_if_used(":suite", to_suite_key(filter.suite.value_or("")));
    bind_if_used(":since", to_run_key(filter.since.value_or(WallTime())));
    bind_if_used(":limit", filter.limit);
  }

  // A statement with the parameter :node is executed once for each of filter.nodes.
  Table fetch_table() {
    Table table;
    for (int i = 0; i < statement_.getColumnCount(); ++i) table.columns.emplace_back(statement_.getColumnName(i));
    if (statement_.getIndex(":node") == 0) {
      append_rows(table);
      return table;
    }
    for (const std::string& node : nodes_) {
      bind_if_used(":node", node);
      append_rows(table);
    }
    return table;
  }

 private:
  template <class Value>
  void bind_if_used(const char* name, const Value& value) {
    if (const int index = statement_.getIndex(name); index > 0) statement_.bind(index, value);
  }

  void append_rows(Table& table) {
    while (statement_.executeStep()) {
      auto& row = table.rows.emplace_back(table.columns.size());
      for (std::size_t i = 0; i < row.size(); ++i) {
        const SQLite::Column column = statement_.getColumn(static_cast<int>(i));
        if (column.isInteger()) {
          row[i] = column.getInt64();
        } else if (column.isFloat()) {
          row[i] = column.getDouble();
        } else if (!column.isNull()) {
          row[i] = column.getString();
        }
      }
    }
    statement_.reset();
  }

  SQLite::Statement statement_;
  const Strings& nodes_;
};

Table run_query(HistoryDatabase& database, const std::string& query, const HistoryFilter& filter) {
  return database.run_read_transaction(
      [&](SQLite::Database& sqlite) { return FilteredQuery(sqlite, query, filter).fetch_table(); });
}

}  // namespace

Table History::query_runs(const HistoryFilter& filter) const {
  const std::string query = fmt::format(R"(
    SELECT name AS run, {}, cluster, pass, fail, suspect, untested, exit_status, nullif(suites, '') AS suites
    FROM runs LEFT JOIN tallies ON run = id WHERE id >= :since AND :cluster IN ('', cluster)
    ORDER BY id DESC LIMIT :limit)",
                                        format_time_column("id"));
  return run_query(*database_, query, filter);
}

Table History::query_verdicts(const HistoryFilter& filter) const {
  const std::string query = fmt::format(R"(
    SELECT n.cluster, n.name AS node, runs.name AS run, {}, verdict_names.name AS verdict, v.reason
    FROM {} CROSS JOIN verdict_names ON verdict_names.id = v.verdict
    ORDER BY n.cluster, v.run DESC)",
                                        format_time_column("v.run"), format_node_runs_join("1"));
  return run_query(*database_, query, filter);
}

Table History::query_results(const HistoryFilter& filter) const {
  const std::string has_result =
      fmt::format("EXISTS (SELECT 1 FROM results WHERE run = w.run AND node = n.id AND test IN {})", kMatchingTests);
  const std::string query = fmt::format(R"(
    SELECT n.cluster, n.name AS node, runs.name AS run, {}, label AS test, status_names.name AS status, r.reason
    FROM {} CROSS JOIN results r ON r.run = v.run AND r.node = n.id AND r.test IN {}
    CROSS JOIN tests ON tests.id = r.test CROSS JOIN status_names ON status_names.id = r.status
    ORDER BY n.cluster, v.run DESC, case_number)",
                                        format_time_column("v.run"), format_node_runs_join(has_result), kMatchingTests);
  return run_query(*database_, query, filter);
}

Table History::query_metric_by_run(const HistoryFilter& filter) const {
  const std::string query = fmt::format(R"(
    SELECT cluster, label AS test, metric, name AS run, {}, count, min, median, max, unit, {}
    FROM {} s CROSS JOIN spreads p ON p.series = s.id
      AND p.run IN (SELECT run FROM spreads WHERE series = s.id AND run >= :since ORDER BY run DESC LIMIT :limit)
    CROSS JOIN runs ON runs.id = p.run
    ORDER BY cluster, label, metric, setup, p.run DESC)",
                                        format_time_column("p.run"), kSetupColumn, format_matching_series());
  return run_query(*database_, query, filter);
}

Table History::query_metric_by_node(const HistoryFilter& filter) const {
  const std::string series = format_matching_series();
  const std::string has_value = fmt::format(
      "EXISTS (SELECT 1 FROM measurements WHERE series IN (SELECT id FROM {}) AND run = w.run AND node = n.id)",
      series);
  const std::string query =
      fmt::format(R"(
    SELECT n.cluster, n.name AS node, label AS test, metric, runs.name AS run, {}, status_names.name AS status, value,
           median AS run_median, unit, {}
    FROM {} CROSS JOIN {} s CROSS JOIN measurements m ON m.series = s.id AND m.run = v.run AND m.node = n.id
    CROSS JOIN spreads p ON p.series = s.id AND p.run = v.run CROSS JOIN status_names ON status_names.id = m.status
    ORDER BY n.cluster, label, metric, setup, v.run DESC)",
                  format_time_column("v.run"), kSetupColumn, format_node_runs_join(has_value), series);
  return run_query(*database_, query, filter);
}

Table History::query_longest_untested(const HistoryFilter& filter) const {
  const std::string query = fmt::format(R"(
    WITH oldest AS (SELECT id, cluster, name, {} AS run FROM nodes n WHERE :cluster IN ('', cluster)
                    ORDER BY run, id LIMIT {})
    SELECT cluster, o.name AS node, {}, runs.name AS run, verdict_names.name AS verdict
    FROM oldest o LEFT JOIN verdicts v ON v.node = o.id AND v.run = o.run
    LEFT JOIN runs ON runs.id = o.run LEFT JOIN verdict_names ON verdict_names.id = v.verdict
    ORDER BY o.run, o.id)",
                                        format_last_tested_run(filter), filter.nodes.empty() ? ":limit" : "-1",
                                        format_time_column("o.run", "last_tested"));
  Table table = run_query(*database_, query, filter);
  Strings requested_nodes = filter.nodes;
  std::ranges::sort(requested_nodes);
  std::erase_if(table.rows, [&](const std::vector<Cell>& row) {
    return !requested_nodes.empty() && !std::ranges::binary_search(requested_nodes, std::get<std::string>(row[1]));
  });
  table.rows.resize(std::min<std::size_t>(table.rows.size(), filter.limit));
  return table;
}

}  // namespace slurm_rt
