#pragma once

// Looks up user and group names.

#include <string>

namespace slurm_rt {

// These return the id as text if it has no name.
std::string get_user_name(unsigned uid);
std::string get_group_name(unsigned gid);

}  // namespace slurm_rt
