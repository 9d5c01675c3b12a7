#pragma once

// Formats a Table as aligned columns, JSON or CSV.

#include "slurm_rt/base/table.h"

namespace slurm_rt {

enum class TableFormat : std::uint8_t { columns, json, csv };

// The JSON form is {"format": 1, "rows": [{COLUMN: CELL, ...}, ...]}.
std::string format_table(const Table& table, TableFormat format);

}  // namespace slurm_rt
