#pragma once

// Test definitions, as the suite loader produces them and the planner consumes them.

#include <functional>

#include "slurm_rt/base/units.h"
#include "slurm_rt/model/error_code.h"
#include "slurm_rt/model/job_options.h"
#include "slurm_rt/model/job_script_exit_status.h"
#include "slurm_rt/model/node.h"

namespace slurm_rt {

using KeyValuePairs = std::vector<std::pair<std::string, std::string>>;

// The stream or file that a pattern searches.
struct OutputSource {
  enum class Stream : std::uint8_t { out, err, both, file };
  Stream stream = Stream::out;
  std::string file;

  bool operator==(const OutputSource&) const = default;
};

// A pattern and the number of matches that it requires. `reject` sets `max_count` to 0.
struct Expectation {
  std::string pattern;
  OutputSource source;
  std::uint64_t min_count = 1;
  std::optional<std::uint64_t> max_count;

  bool operator==(const Expectation&) const = default;
};

struct Metric {
  enum class Reduce : std::uint8_t { only, min, max, mean, sum, first, last };
  enum class Better : std::uint8_t { unknown, higher, lower };

  std::string name;
  std::string pattern;
  std::string formula;  // instead of a pattern; may use the preceding metrics
  OutputSource source;
  std::string unit;
  Reduce reduce = Reduce::only;
  std::optional<double> min;
  std::optional<double> max;
  Better better = Better::unknown;
  std::optional<double> peers;    // the tolerance relative to the median of the peers, as a fraction
  std::optional<double> history;  // the same, relative to the node's own history

  bool operator==(const Metric&) const = default;
};

// How `health check --for-suite` exits when its check is not for the node.
inline constexpr int kExitCheckNotApplicable = 77;

// The conditions for a case to pass.
struct Criteria {
  std::vector<int> exit_codes = {0};
  std::vector<Expectation> expectations;
  std::vector<Metric> metrics;
  std::string known_failure;  // why it is expected to fail
  bool health_check = false;  // it runs `health check --for-suite`, whose exit status determines the result

  // Returns the files that the patterns search, without duplicates.
  [[nodiscard]] Strings get_files() const;
  bool operator==(const Criteria&) const = default;
};

inline constexpr Duration kDefaultTimeLimit = std::chrono::minutes(5);

// The commands, environment and criteria of a test, a build or a fetch.
struct ExecutionSpec {
  Strings modules;
  KeyValuePairs env;
  std::string before;
  std::string run;
  std::string after;
  std::optional<Duration> time_limit;
  Strings copy;  // absolute paths, copied into the working directory
  Strings link;
  bool private_dir = false;
  bool share_files = false;  // cases get links to one copy of the files
  bool local = false;        // on this machine, not in a job
  Criteria criteria;

  bool operator==(const ExecutionSpec&) const = default;
};

// The placement and size of the job of a test or a build.
struct JobRequirements {
  JobOptions options;
  std::string pin_nodes;  // a hostlist
  std::string flexible;   // STATES; the job uses every node that matches
  unsigned min_nodes = 1;

  bool operator==(const JobRequirements&) const = default;
};

struct Build {
  std::string name;
  std::string fetch;  // shell text, run on this machine first
  ExecutionSpec spec;
  JobRequirements job;

  bool operator==(const Build&) const = default;
};

// One variant of a test, with every {{name}} filled in.
struct Test {
  ExecutionSpec spec;
  JobRequirements job;
  std::vector<Build> builds;                             // in order; each can use the files of the earlier ones
  std::string skip_reason;                               // set if `requires` does not hold
  ErrorCode skip_code = ErrorCode::requirement_not_met;  // the code of `skip_reason`

  // Sets `skip_code` and `skip_reason`. The message of `code` must take no arguments.
  void set_skip_code(ErrorCode code);
  bool operator==(const Test&) const = default;
};

// The inputs of Variant::resolve, besides the suite file.
struct NodeContext {
  std::string cluster;
  std::string site_partition;
  std::string partition;
  NodeType node_type;
};

// The partitions and features in an override's `when`. The planner validates them, because an override with a
// misspelled name would never apply.
struct OverrideSelectors {
  std::string origin;  // file:line
  Strings clusters;    // those that it applies to; empty for any
  Strings partitions;
  Strings features;
};

// One combination of a test's matrix.
struct Variant {
  std::string name;
  KeyValuePairs parameters;
  Strings tags;
  Strings depends_on;
  JobOptions fixed_options;                         // those that are the same for every NodeContext
  std::string origin;                               // file:line
  std::function<Test(const NodeContext&)> resolve;  // throws UsageError
  std::vector<OverrideSelectors> override_selectors;
};

struct SuiteRequest {
  Strings paths;       // files or directories; none means the built-in smoke suite
  Strings settings;    // "VAR=VALUE"
  Strings name_globs;  // keep the tests that match any of these
  Strings tags;        // and have all of these

  // Returns the last value of each variable in `settings`. Throws UsageError for an entry with no "=".
  [[nodiscard]] std::map<std::string, std::string> get_settings_by_name() const;
};

// Returns "stream[size=8,cc=gcc]", or `name` if there are no `parameters`.
std::string format_variant_label(const std::string& name, const KeyValuePairs& parameters);

}  // namespace slurm_rt
