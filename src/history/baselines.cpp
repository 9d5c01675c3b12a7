// The queries for earlier measurements: baselines for outlier detection, and trends for the HTML report.

#include <algorithm>
#include <unordered_map>

#include "database.h"

namespace slurm_rt {
namespace {

// Returns 0, which matches no row, if no run has measured `series`.
std::int64_t find_series_id(SQLite::Database& sqlite, const Series& series) {
  SQLite::Statement query(sqlite, R"(SELECT series.id FROM tests JOIN series ON series.test = tests.id
                                     WHERE cluster = ? AND label = ? AND metric = ? AND unit = ?)");
  bind_values(query, series.cluster, series.test, series.metric, series.unit);
  return query.executeStep() ? query.getColumn(0).getInt64() : 0;
}

}  // namespace

NodeValues History::load_node_values(const Series& series, const std::string& setup, WallTime before,
                                     unsigned max_run_count) const {
  return database_->run_read_transaction([&](SQLite::Database& sqlite) {
    NodeValues node_values;
    // The nodes that have fewer than `max_run_count` values so far, by row id.
    std::unordered_map<std::int64_t, std::vector<double>*> incomplete_nodes;
    SQLite::Statement nodes(sqlite, "SELECT id, name FROM nodes WHERE cluster = ?");
    bind_values(nodes, series.cluster);
    while (max_run_count > 0 && nodes.executeStep())
      incomplete_nodes[nodes.getColumn(0).getInt64()] = &node_values[nodes.getColumn(1).getString()];

    SQLite::Statement rows(sqlite, R"(SELECT run, node, value FROM measurements WHERE series = ? AND run < ?
                                      AND baseline = (SELECT id FROM setups WHERE setup = ?)
                                      ORDER BY run DESC, node DESC)");
    bind_values(rows, find_series_id(sqlite, series), to_run_key(before), setup);
    const auto get_run_and_node = [&] { return std::pair(rows.getColumn(0).getInt64(), rows.getColumn(1).getInt64()); };
    bool has_row = rows.executeStep();
    while (has_row && !incomplete_nodes.empty()) {
      const auto run_and_node = get_run_and_node();
      std::vector<double> repeat_values;
      while (has_row && get_run_and_node() == run_and_node) {
        repeat_values.push_back(rows.getColumn(2).getDouble());
        has_row = rows.executeStep();
      }
      const auto entry = incomplete_nodes.find(run_and_node.second);
      if (entry == incomplete_nodes.end()) continue;
      entry->second->push_back(ValueSummary::compute(std::move(repeat_values)).median);
      if (entry->second->size() == max_run_count) incomplete_nodes.erase(entry);
    }
    std::erase_if(node_values, [](const auto& entry) { return entry.second.empty(); });
    return node_values;
  });
}

Trend History::load_trend(const Series& series, const std::string& setup, WallTime until,
                          unsigned max_run_count) const {
  return database_->run_read_transaction([&](SQLite::Database& sqlite) {
    SQLite::Statement rows(sqlite, R"(SELECT name, run / 1e6, min, median, max FROM spreads JOIN runs ON runs.id = run
                                      WHERE series = ? AND setup = (SELECT id FROM setups WHERE setup = ?) AND run <= ?
                                      ORDER BY run DESC LIMIT ?)");
    bind_values(rows, find_series_id(sqlite, series), setup, to_run_key(until), max_run_count);
    const auto get_number = [&](int column) { return rows.getColumn(column).getDouble(); };
    Trend trend;
    while (rows.executeStep()) {
      trend.push_back({.run = rows.getColumn(0).getString(),
                       .start_time = from_unix_seconds(get_number(1)),
                       .summary = {.min = get_number(2), .median = get_number(3), .max = get_number(4)}});
    }
    std::ranges::reverse(trend);
    return trend;
  });
}

}  // namespace slurm_rt
