#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {

void error_catalog::apply_error(Attempt& attempt, ErrorCode code, fmt::format_args args) {
  const ErrorDefinition& definition = get_definition(code);
  // `args` may refer to attempt.reason, so both strings are formatted before it changes.
  std::string cause = fmt::vformat(definition.cause_format, args);
  attempt.reason = fmt::vformat(definition.reason_format, args);
  attempt.cause = std::move(cause);
  attempt.error_code = code;
  attempt.status = definition.status;
  attempt.fails_if_peers_pass |= definition.attribution.fails_if_peers_pass;
  attempt.is_system_error |= definition.attribution.is_system_error;
}

std::string_view to_string(ErrorCode code) {
  return error_catalog::get_definition(code).name;
}

std::string_view to_string(ExclusionCode code) {
  return error_catalog::get_definition(code).name;
}

}  // namespace slurm_rt
