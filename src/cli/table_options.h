#pragma once

// --json and --csv, for the commands that print a Table.

#include "command.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/report/table.h"

namespace slurm_rt {

struct TableOptions {
  bool json = false;
  bool csv = false;

  void declare_options(CommandLine& command) {
    command.add_flag("--json", json, "Print JSON");
    command.add_flag("--csv", csv, "Print CSV");
  }

  void print_table(const Table& table, std::string_view empty_message) const {
    if (json && csv) throw UsageError("choose one of --json and --csv");
    if (table.rows.empty()) print_diagnostic(empty_message);
    auto format = TableFormat::columns;
    if (json) format = TableFormat::json;
    if (csv) format = TableFormat::csv;
    print_output(format_table(table, format));
  }
};

}  // namespace slurm_rt
