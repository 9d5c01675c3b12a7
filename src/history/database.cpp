#include "database.h"

#include <sqlite3.h>

#include <cmath>
#include <utility>

#include "schema.sql.h"
#include "slurm_rt/base/error.h"

namespace slurm_rt {
namespace {

constexpr int kApplicationId = 0x53527448;  // "SRtH"
constexpr int kHistoryFormat = 2;
constexpr int kBusyTimeoutMilliseconds = 60'000;
constexpr std::string_view kRebuildHint = "rename it, and create a new one with 'slurm-rt history rebuild'";

// Format 1 has no spreads.setup, and stores the setup only with the values that are in a baseline.
constexpr std::string_view kFormat1SetupQuery = R"((SELECT baseline FROM measurements m
    WHERE m.series = spreads.series AND m.run = spreads.run AND baseline NOT NULL LIMIT 1))";

int query_integer(SQLite::Database& sqlite, const char* query) {
  SQLite::Statement statement(sqlite, query);
  statement.executeStep();
  return statement.getColumn(0).getInt();
}

// Replaces SQLite's GLOB, which interprets [!a] and backslashes differently from --name.
void evaluate_sql_glob(sqlite3_context* context, int /*argument_count*/, sqlite3_value** arguments) {
  const auto get_argument = [&](int index) {
    const unsigned char* bytes = sqlite3_value_text(arguments[index]);
    return bytes != nullptr ? reinterpret_cast<const char*>(bytes) : "";
  };
  sqlite3_result_int(context, matches_glob(get_argument(0), get_argument(1)) ? 1 : 0);
}

// `Enum` is Status or Verdict, whose last enumerator is `planned`.
template <class Enum>
void insert_enum_names(SQLite::Database& sqlite, std::string_view table) {
  SQLite::Statement insert(sqlite, fmt::format("INSERT INTO {} VALUES (?, ?)", table));
  for (int value = 0; value <= std::to_underlying(Enum::planned); ++value)
    bind_values(insert, value, std::string(to_string(static_cast<Enum>(value)))).exec();
}

}  // namespace

HistoryDatabase::HistoryDatabase(fs::path file, History::Access access) : file_(std::move(file)) {
  const bool is_writer = access == History::Access::write;
  if (is_writer && !file_.empty()) create_directories_or_throw(file_.parent_path());
  std::error_code stat_error;
  if (!file_.empty() && (is_writer || fs::exists(file_, stat_error) || stat_error)) {
    // A reader may have to roll back the transaction of a killed writer. SQLite opens a write-protected file read-only.
    open_connection(file_, SQLite::OPEN_READWRITE | (is_writer ? SQLite::OPEN_CREATE : 0));
    const int format = run_read_transaction([&](SQLite::Database&) { return read_format_version(); });
    if (format == 1) upgrade_format_1(access);
    if (format != 0) return;
  }
  if (!is_writer || file_.empty()) open_connection(":memory:", SQLite::OPEN_READWRITE);
  run_write_transaction([&](SQLite::Database& sqlite) {
    if (read_format_version() != 0) return false;  // another process has created the schema
    sqlite.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};\n{}", kApplicationId, kHistoryFormat,
                            kEmbeddedHistorySchema));
    insert_enum_names<Status>(sqlite, "status_names");
    insert_enum_names<Verdict>(sqlite, "verdict_names");
    return true;
  });
}

void HistoryDatabase::open_connection(const std::string& name, int flags) {
  try {
    sqlite_.emplace(name, flags | SQLite::OPEN_NOMUTEX, kBusyTimeoutMilliseconds);
    sqlite_->exec("PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY");
    sqlite_->createFunction("glob", 2, true, nullptr, evaluate_sql_glob);
  } catch (const SQLite::Exception& error) {
    throw_system_error(error);
  }
}

// A reader does not modify the file, and uses a temporary view instead.
void HistoryDatabase::upgrade_format_1(History::Access access) {
  if (access == History::Access::read) {
    run_read_transaction([](SQLite::Database& sqlite) {
      return sqlite.exec(
          fmt::format("CREATE TEMP VIEW spreads AS SELECT *, {} AS setup FROM main.spreads", kFormat1SetupQuery));
    });
    return;
  }
  run_write_transaction([&](SQLite::Database& sqlite) {
    if (read_format_version() != 1) return 0;  // another process has upgraded the file
    return sqlite.exec(
        fmt::format("ALTER TABLE spreads ADD setup INTEGER; UPDATE spreads SET setup = {}; PRAGMA user_version = 2",
                    kFormat1SetupQuery));
  });
}

int HistoryDatabase::read_format_version() {
  if (query_integer(*sqlite_, "PRAGMA application_id") != kApplicationId) {
    // SQLite treats a file of one byte as an empty database. An in-memory database has no file size.
    std::error_code ignored_error;
    if (query_integer(*sqlite_, "SELECT count(*) FROM sqlite_master") == 0 &&
        fs::file_size(sqlite_->getFilename(), ignored_error) != 1)
      return 0;
    throw SystemError("{} is not a history of slurm-rt; {}", file_.string(), kRebuildHint);
  }
  const int format = query_integer(*sqlite_, "PRAGMA user_version");
  if (format < 1 || format > kHistoryFormat) {
    throw SystemError(
        "the history {} has format {}, and this slurm-rt reads {}; use a newer release, or name another "
        "file in SLURM_RT_HISTORY",
        file_.string(), format, kHistoryFormat);
  }
  return format;
}

void HistoryDatabase::vacuum_file() {
  try {
    sqlite_->exec("PRAGMA temp_store = FILE; VACUUM");
  } catch (const SQLite::Exception& error) {
    throw_system_error(error);
  }
}

void HistoryDatabase::throw_system_error(const SQLite::Exception& error) const {
  const int code = error.getErrorCode();
  const std::string message = sanitize_text(error.what(), 200);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
    throw SystemError("the history {} is damaged ({}); {}", file_.string(), message, kRebuildHint);
  if (code == SQLITE_BUSY) throw SystemError("the history {} is locked by another process; try again", file_.string());
  throw SystemError("cannot use the history {}: {}; SLURM_RT_HISTORY can name another file", file_.string(), message);
}

std::int64_t to_run_key(WallTime time) {
  return std::llround(std::clamp(to_unix_seconds(time), 0.0, 1e12) * 1e6);
}

std::string to_suite_key(const std::string& path) {
  if (path.empty()) return path;
  return (fs::absolute(path) / "").lexically_normal().parent_path();
}

fs::path get_history_path(bool is_mock) {
  const char* variable = getenv("SLURM_RT_HISTORY");
  const std::string value(trim(variable != nullptr ? variable : ""));
  if (to_lower(value) == "off") return {};
  fs::path file =
      value.empty() ? get_xdg_directory("XDG_STATE_HOME", ".local/state") / "history.sqlite" : fs::absolute(value);
  if (is_mock) file.replace_filename("mock-" + file.filename().string());
  return file;
}

History::History(const fs::path& file, Access access)
    : database_(std::make_unique<HistoryDatabase>(file.empty() ? file : fs::absolute(file), access)) {}

History::~History() = default;

}  // namespace slurm_rt
