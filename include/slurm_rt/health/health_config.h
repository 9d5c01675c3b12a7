// The validated content of a health file.
#pragma once

#include <set>

#include "slurm_rt/base/units.h"
#include "slurm_rt/health/check_result.h"
#include "slurm_rt/health/check_type.h"
#include "slurm_rt/health/criteria.h"
#include "slurm_rt/model/constraint.h"

namespace slurm_rt::health {

inline constexpr const char* kDefaultHealthFile = "/etc/slurm-rt/health.toml";

// The properties of a node that come from Slurm's configuration.
struct NodeAttributes {
  Strings features;
  Strings partitions;

  bool operator==(const NodeAttributes&) const = default;
};

// Selects the nodes on which a check runs. A node must match every member that is set.
struct NodeSelector {
  std::string nodes;  // comma-separated hostlists
  std::string exclude_nodes;
  TextPattern node_pattern;          // matched against the node name and the host name
  std::vector<Constraint> features;  // all must match
  Strings partitions;                // one must match

  [[nodiscard]] bool matches_name(const std::string& node, const std::string& host) const;
  [[nodiscard]] bool needs_attributes() const { return !features.empty() || !partitions.empty(); }
  [[nodiscard]] bool matches_attributes(const NodeAttributes& attributes) const;
};

struct CheckDrainSettings {
  int drain_after = 1;   // consecutive failures
  int resume_after = 3;  // consecutive passes
  bool hold = false;     // only an administrator may undrain the node
};

// One [[check]] table.
struct Check {
  std::string name;
  std::unique_ptr<const CheckType> type;  // holds the settings that are specific to the type
  Duration timeout{};
  NodeSelector selector;
  std::set<HookPhase> phases;
  bool warn_only = false;
  CheckDrainSettings drain_rule;
};

struct HealthConfig {
  std::string state_dir = "/run/slurm-rt";
  std::string slurm_conf;
  std::string program;  // the path of slurm-rt; if empty, it is in the directory of the hook
  std::string metrics_file;
  bool report_only = false;
  int max_resumes = 3;  // after this many resumes within `flap_window`, the next drain is held
  Duration flap_window = std::chrono::hours(24);
  std::array<Duration, 3> budgets = {Duration(10'000), Duration(20'000), Duration(40'000)};  // indexed by HookPhase
  std::vector<Check> checks;

  // Returns the time limit of one execution of the hook.
  [[nodiscard]] Duration get_budget(HookPhase phase) const { return budgets.at(std::to_underlying(phase)); }
  // Returns the part of the budget that checks may use. A quarter, up to 8 s, is reserved for draining the node.
  [[nodiscard]] Duration get_check_budget(HookPhase phase) const {
    return get_budget(phase) - std::min(get_budget(phase) / 4, Duration(8000));
  }
  [[nodiscard]] const Check* find_check(std::string_view name) const;
  [[nodiscard]] bool selects_by_partition() const;
};

HookPhase parse_hook_phase(std::string_view text);  // throws UsageError

// Returns true if `name` is safe as a file name and in a drain reason: 1 to 100 letters, digits, '.', '_' or '-', of
// which the first is not '.' or '-'.
bool is_safe_name(std::string_view name);

}  // namespace slurm_rt::health
