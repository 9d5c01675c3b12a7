#pragma once

// Text formatting for terminals: color, width, aligned columns and case names.

#include "slurm_rt/model/outcome.h"

namespace slurm_rt {

// The formatting capabilities of one output stream.
struct TerminalStyle {
  bool is_terminal = false;
  bool use_color = false;
  std::size_t width = 0;  // in columns; 0 for no limit

  static TerminalStyle detect(int fd, bool no_color);

  // Returns `text` in the color of `status`.
  [[nodiscard]] std::string colorize(std::string_view text, Status status) const;
  [[nodiscard]] std::string dim(std::string_view text) const;

  // Sanitizes `text`, and truncates it to the part of a line that remains after `used_columns`.
  [[nodiscard]] std::string truncate_to_width(std::string_view text, std::size_t used_columns = 0) const;
};

// Pads each column except the last to its widest cell, up to 60 characters.
std::string format_table(const std::vector<Strings>& rows);

// Returns a name such as "stream[size=8] @ nid[001-002]"; the label alone if `nodes` is empty.
std::string format_case_name(const std::string& label, const Plan& plan, const NodeIds& nodes);

}  // namespace slurm_rt
