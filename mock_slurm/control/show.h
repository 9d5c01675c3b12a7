// The output of `mock-slurm show`.
#pragma once

#include "common/connection.h"

namespace mock_slurm {

// Returns `subject` ("jobs", "nodes", "reservations" or "requests") as JSON. Throws UsageError for any other subject.
std::string load_as_json(Connection& controller, const std::string& subject);

}  // namespace mock_slurm
