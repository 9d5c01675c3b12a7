#include "slurm_rt/base/json_string.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace slurm_rt {

std::string format_json_string(std::string_view text) {
  // Most strings need no escape, and a serializer is expensive to construct.
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }))
    return std::string("\"").append(text) + '"';
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string format_json_string_or_null(std::string_view text) {
  return text.empty() ? "null" : format_json_string(text);
}

std::string format_json_strings(const Strings& texts) {
  return nlohmann::json(texts).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string format_json_number(double number) {
  return nlohmann::json(number).dump();
}

}  // namespace slurm_rt
