#pragma once

// The sbatch options of a job: parsing, normalization and merging.

#include <map>
#include <optional>

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// Validated sbatch options in normal form: long names, minutes, MiB.
struct JobOptions {
  std::map<std::string, std::string, std::less<>> values;  // a switch has an empty value

  // These accumulate: a node must meet every constraint, be in every nodelist and be in no exclude list. The entry with
  // the highest precedence is last.
  Strings constraints;
  Strings nodelists;
  Strings excludes;

  // These three throw UsageError for an unknown option or an invalid value.
  void set_option(std::string_view name, std::string_view value);
  // Parses "nodelist=n1", "--nodelist=n1", "w=n1", "-w n1", "-wn1", or several with dashes: "-p debug -A ops".
  void add_options(std::string_view input);
  // Parses each entry likewise. An option's value may also be the next entry.
  void add_arguments(const Strings& arguments);

  // Returns whether `input` is an option that requires a value and does not contain one.
  static bool needs_value(std::string_view input);

  // Applies `overrides`. Each of its values replaces the same option, and the options that conflict with it.
  void merge_from(const JobOptions& overrides);
  // Removes each option that `other` does not have with the same value.
  void intersect_with(const JobOptions& other);

  [[nodiscard]] bool has_option(std::string_view name) const { return values.contains(name); }
  [[nodiscard]] std::string get_text(std::string_view name) const;  // empty if unset
  [[nodiscard]] std::optional<std::int64_t> get_number(std::string_view name) const;

  bool operator==(const JobOptions&) const = default;
};

// Parses a value of --begin or --deadline. `now` and the result are seconds since 1970. Throws UsageError.
std::int64_t parse_time_point(std::string_view text, std::int64_t now);

}  // namespace slurm_rt
