#pragma once

// The SQLite connection of a History: format checks, transactions, and the translation of errors to SystemError.

#include <cstdint>
// After <cstdint>, which SQLiteCpp 3.2 uses without including it.
#include <SQLiteCpp/SQLiteCpp.h>

#include "slurm_rt/history/history.h"

namespace slurm_rt {

class HistoryDatabase {
 public:
  // Opens `file`, verifies its format, and creates or upgrades the schema as `access` allows.
  HistoryDatabase(fs::path file, History::Access access);

  // Each calls `body(SQLite::Database&)` in one transaction, and returns its result.
  template <class Body>
  auto run_read_transaction(const Body& body) {
    return run_transaction(SQLite::TransactionBehavior::DEFERRED, body);
  }
  template <class Body>
  auto run_write_transaction(const Body& body) {
    return run_transaction(SQLite::TransactionBehavior::IMMEDIATE, body);
  }

  // Returns the space of deleted rows to the file system.
  void vacuum_file();

 private:
  template <class Body>
  auto run_transaction(SQLite::TransactionBehavior behavior, const Body& body) {
    try {
      SQLite::Transaction transaction(*sqlite_, behavior);
      auto result = body(*sqlite_);
      transaction.commit();
      return result;
    } catch (const SQLite::Exception& error) {
      throw_system_error(error);
    }
  }

  void open_connection(const std::string& name, int flags);
  // Returns 0 for an empty database. Throws SystemError unless the file is a history in a supported format.
  int read_format_version();
  void upgrade_format_1(History::Access access);
  [[noreturn]] void throw_system_error(const SQLite::Exception& error) const;

  fs::path file_;
  std::optional<SQLite::Database> sqlite_;
};

// Converts `time` to the unit of runs.id: microseconds since 1970.
std::int64_t to_run_key(WallTime time);

// Returns the canonical spelling of a suite's `path`; "" for the built-in suite.
std::string to_suite_key(const std::string& path);

// Resets `statement`, binds `values` to its parameters in order, and returns it.
template <class... Values>
SQLite::Statement& bind_values(SQLite::Statement& statement, const Values&... values) {
  statement.reset();
  int index = 0;
  (statement.bind(++index, values), ...);
  return statement;
}

}  // namespace slurm_rt
