#pragma once

// Encodes single values as JSON text. Invalid UTF-8 is replaced.

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

std::string format_json_string(std::string_view text);
std::string format_json_string_or_null(std::string_view text);  // null for empty `text`
std::string format_json_strings(const Strings& texts);

// The text parses back to exactly `number`, or is null if `number` is not finite.
std::string format_json_number(double number);

}  // namespace slurm_rt
