#include "slurm_rt/model/run_results.h"

namespace slurm_rt {

RunFailure RunFailure::parse(std::string_view text) {
  const std::size_t separator = text.find("; ");
  if (separator == std::string_view::npos) return {.message = std::string(text)};
  return {.message = std::string(text.substr(0, separator)), .hint = std::string(text.substr(separator + 2))};
}

Strings RunResults::format_failures() const {
  Strings texts;
  for (const auto& [message, hint] : failures) texts.push_back(hint ? message + "; " + *hint : message);
  return texts;
}

}  // namespace slurm_rt
