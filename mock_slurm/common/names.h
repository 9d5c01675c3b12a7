// Slurm's text for node states, job states and error codes.
#pragma once

#include "common/messages.h"

namespace mock_slurm {

// Parses a state such as "idle+drain", ignoring case. Throws UsageError.
std::uint32_t parse_node_state(std::string_view text);
std::string format_node_state(std::uint32_t state);
std::string format_job_state(std::uint32_t state);

const char* get_error_message(int code);

}  // namespace mock_slurm
