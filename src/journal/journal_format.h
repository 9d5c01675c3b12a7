#pragma once

// Converts between events and the JSON lines of the journal. journal_fields.h has the keys.

#include "slurm_rt/model/run_state.h"

namespace slurm_rt {

// Returns the value of the line's "event" key.
std::string_view get_event_name(const Event& event);

// Returns one line, with its newline. Keys are sorted, and invalid UTF-8 is replaced.
std::string encode_event(const Event& event);

// Throws UsageError for a line that is damaged or from a newer format.
Event decode_event(std::string_view line);

}  // namespace slurm_rt
