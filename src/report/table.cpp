#include "slurm_rt/report/table.h"

#include <fmt/format.h>

#include <cmath>

#include "slurm_rt/base/json_string.h"
#include "slurm_rt/report/terminal_style.h"

namespace slurm_rt {
namespace {

// Returns null unless `cell` is a finite number.
std::optional<std::string> format_exact_number(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return fmt::to_string(*integer);
  const auto* number = std::get_if<double>(&cell);
  if (number == nullptr || !std::isfinite(*number)) return std::nullopt;
  return fmt::to_string(*number);
}

std::string format_column_cell(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* number = std::get_if<double>(&cell)) return fmt::format("{:.7g}", *number);
  return format_exact_number(cell).value_or("-");
}

std::string format_json_cell(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return format_json_string(*text);
  return format_exact_number(cell).value_or("null");
}

std::string format_csv_cell(const Cell& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr) return format_exact_number(cell).value_or("");
  // A spreadsheet evaluates a field that starts with one of these, even if it is quoted. An apostrophe prevents that.
  constexpr std::string_view kFormulaPrefixes = "=+-@";
  std::string field;
  bool is_field_start = true;
  for (const char c : sanitize_text(*text, text->size())) {
    if (is_field_start && kFormulaPrefixes.contains(c)) field += '\'';
    is_field_start = c == ';' || (is_field_start && (c == ' ' || c == '"'));  // ";" separates fields in some locales
    field.append(c == '"' ? 2 : 1, c);
  }
  return field.find_first_of(",\"") == std::string::npos ? field : '"' + field + '"';
}

Strings format_cells(const std::vector<Cell>& row, std::string (*format_cell)(const Cell&)) {
  Strings cells;
  cells.reserve(row.size());
  for (const Cell& cell : row) cells.push_back(format_cell(cell));
  return cells;
}

std::string format_as_columns(const Table& table) {
  if (table.rows.empty()) return "";
  std::vector<Strings> rows(1);
  for (const std::string& column : table.columns) rows[0].push_back(to_upper(column));
  for (const auto& row : table.rows) rows.push_back(format_cells(row, format_column_cell));
  return format_table(rows);
}

std::string format_as_json(const Table& table) {
  Strings keys;
  for (const std::string& column : table.columns) keys.push_back(format_json_string(column) + ": ");
  Strings objects;
  for (const auto& row : table.rows) {
    Strings members = format_cells(row, format_json_cell);
    for (std::size_t i = 0; i < members.size(); ++i) members[i].insert(0, keys[i]);
    objects.push_back("\n{" + join(members, ", ") + "}");
  }
  return fmt::format("{{\"format\": 1, \"rows\": [{}]}}\n", join(objects, ","));
}

std::string format_as_csv(const Table& table) {
  std::string text = join(table.columns, ",") + "\n";
  for (const auto& row : table.rows) text.append(join(format_cells(row, format_csv_cell), ",")).append("\n");
  return text;
}

}  // namespace

std::string format_table(const Table& table, TableFormat format) {
  if (format == TableFormat::json) return format_as_json(table);
  if (format == TableFormat::csv) return format_as_csv(table);
  return format_as_columns(table);
}

}  // namespace slurm_rt
