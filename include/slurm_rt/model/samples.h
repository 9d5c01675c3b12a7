#pragma once

// Collects the metric values of a run, for reports and the history.

#include <map>

#include "slurm_rt/model/run_results.h"
#include "slurm_rt/model/trend.h"

namespace slurm_rt {

// Returns the attempt whose job, output and metrics are reported: for a flaky case, the passing one. May be null.
const Attempt* get_reported_attempt(const CaseState& state, const CaseResult& result);

struct VariantCases {
  std::string label;
  CaseIds cases;  // ascending
};

// Returns the test cases of each variant, in suite order. A variant can have several tasks, for example one for each
// node type's build.
std::vector<VariantCases> group_cases_by_variant(const Plan& plan);

// Returns the metric of the case's task that is named `metric_name`, or an empty Metric if there is none.
const Metric& get_metric_definition(const Plan& plan, CaseId id, std::string_view metric_name);

struct Sample {
  CaseId id = 0;
  double value = 0;
};

using Samples = std::vector<Sample>;

// Returns every value that the tests of `cluster` measured. Each series is ordered by case id.
std::map<Series, Samples> collect_samples(const ClusterState& cluster, const ClusterResults& results);

// `samples` must not be empty.
ValueSummary summarize_samples(const Samples& samples);

// Return a key for what values depend on besides their Series: the group size and the --set variables. A baseline or a
// trend uses only values with equal keys. The history stores the key, so its format must not change.
std::string format_setup_key(const RunInfo& info, const Plan& plan, TaskId task);
std::string format_setup_key(const RunInfo& info, const Plan& plan, const Samples& samples);

}  // namespace slurm_rt
