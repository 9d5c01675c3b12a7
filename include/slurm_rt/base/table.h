#pragma once

// The result of a query, which can be written as columns, JSON or CSV.

#include <variant>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

struct Table {
  Strings columns;
  std::vector<std::vector<Cell>> rows;
};

}  // namespace slurm_rt
