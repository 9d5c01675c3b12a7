#include "slurm_rt/report/terminal_style.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "slurm_rt/base/hostlist.h"

namespace slurm_rt {
namespace {

int get_ansi_color(Status status) {
  constexpr int kRed = 31;
  constexpr int kGreen = 32;
  constexpr int kYellow = 33;
  constexpr int kCyan = 36;
  if (status == Status::pass) return kGreen;
  if (status == Status::fail || status == Status::error) return kRed;
  return status == Status::flaky || status == Status::untested ? kYellow : kCyan;
}

}  // namespace

TerminalStyle TerminalStyle::detect(int fd, bool no_color) {
  const auto get_variable = [](const char* name) {
    const char* value = getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  if (isatty(fd) == 0 || get_variable("TERM") == "dumb") return {};
  winsize size{};
  ioctl(fd, TIOCGWINSZ, &size);
  return {.is_terminal = true,
          .use_color = !no_color && get_variable("NO_COLOR").empty(),
          .width = size.ws_col >= 20 ? size.ws_col : 80U};
}

std::string TerminalStyle::colorize(std::string_view text, Status status) const {
  return use_color ? fmt::format("\033[1;{}m{}\033[0m", get_ansi_color(status), text) : std::string(text);
}

std::string TerminalStyle::dim(std::string_view text) const {
  return use_color ? fmt::format("\033[2m{}\033[0m", text) : std::string(text);
}

std::string TerminalStyle::truncate_to_width(std::string_view text, std::size_t used_columns) const {
  constexpr std::size_t kMinColumns = 12;
  constexpr std::size_t kEllipsisColumns = 3;
  const std::size_t free_columns = std::max(width, used_columns + kMinColumns) - used_columns - 1;
  const bool fits = width == 0 || text.size() <= free_columns;
  return sanitize_text(text, fits ? text.size() : free_columns - kEllipsisColumns);
}

std::string format_table(const std::vector<Strings>& rows) {
  constexpr std::size_t kMaxPaddedWidth = 60;
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(row[i].size(), kMaxPaddedWidth));
  }
  std::string table;
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:<{}}  ", sanitize_text(row[i], row[i].size()), widths[i]);
    table.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return table;
}

std::string format_case_name(const std::string& label, const Plan& plan, const NodeIds& nodes) {
  return nodes.empty() ? label : label + " @ " + compress_hosts(plan.get_node_names(nodes));
}

}  // namespace slurm_rt
