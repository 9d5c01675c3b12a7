#pragma once

// Parses and formats durations, sizes and percentages.

#include <cstdint>
#include <string>
#include <string_view>

#include "slurm_rt/base/clock.h"

namespace slurm_rt {

// "90s", "1h30m", "500 ms", or Slurm's "MM:SS", "HH:MM:SS" and "D-HH[:MM[:SS]]". A number with no unit is a
// UsageError, because Slurm reads it as minutes and users as seconds. The limit is a year.
Duration parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// As parse_duration, with a limit of 100 years.
Duration parse_age(std::string_view text);

// "512M", "1.5 GiB", "4kb", in powers of 1024. A number with no unit is multiplied by `default_unit_bytes`.
std::uint64_t parse_bytes(std::string_view text, std::uint64_t default_unit_bytes = 1);
std::string format_bytes(std::uint64_t bytes);

// A count, or a percentage of a total: "3" or "10%".
struct CountOrPercent {
  double amount = 0;
  bool is_percent = false;

  static CountOrPercent parse(std::string_view text);
  [[nodiscard]] std::size_t resolve_count(std::size_t total) const;
  bool operator==(const CountOrPercent&) const = default;
};

}  // namespace slurm_rt
