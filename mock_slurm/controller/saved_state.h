// The file in which the state persists from one controller process to the next.
#pragma once

#include "common/connection.h"
#include "controller/state.h"

namespace mock_slurm {

// Returns the saved state, or the initial state from the cluster file if none is saved.
Site restore_site(const SiteLocation& location);
void save_site(const SiteLocation& location, const Site& site);
void delete_saved_site(const SiteLocation& location);

}  // namespace mock_slurm
