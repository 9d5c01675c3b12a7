#pragma once

// Parses, orders and writes Slurm's hostlists.

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

inline constexpr std::size_t kMaxHosts = 1'000'000;

// Expands "nid[001-003,7],login" in the order written, without duplicates. libslurm reads some typos as other hosts,
// so all user input is parsed here, where each typo is a UsageError.
Strings expand_hostlist(std::string_view hostlist);

// Parses `hostlist` as expand_hostlist does, in a time that does not depend on how many hosts it names.
bool hostlist_contains(std::string_view hostlist, std::string_view host);

// Orders n2 before n10.
bool is_host_less(std::string_view left, std::string_view right);

// Returns the hostlist of `names` as libslurm writes it, sorted and without duplicates: "nid[001-003,007]".
std::string compress_hosts(Strings names);

// As compress_hosts, but keeps the order and the duplicates of `names`, as slurm_hostlist_ranged_string does.
std::string compress_hosts_in_order(const Strings& names);

// Returns the name of this host without its domain.
std::string get_short_host_name();

}  // namespace slurm_rt
