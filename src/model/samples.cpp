#include "slurm_rt/model/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace slurm_rt {
namespace {

std::string format_setup(const RunInfo& info, const Task& task, const std::set<unsigned>& group_sizes) {
  auto settings = info.request.suites.get_settings_by_name();
  for (const auto& parameter : task.parameters) settings.erase(parameter.first);  // the variant label contains these
  Strings counts;
  for (const auto size : group_sizes) counts.push_back(std::to_string(size));
  std::string setup = fmt::format("{} node{}", join(counts, " or "), *group_sizes.rbegin() == 1 ? "" : "s");
  for (const auto& [name, value] : settings) setup += fmt::format("\n{}={}", name, value);
  return setup;
}

}  // namespace

ValueSummary ValueSummary::compute(std::vector<double> values) {
  std::ranges::sort(values);
  return {.min = values.front(),
          .median = values[(values.size() - 1) / 2] / 2 + values[values.size() / 2] / 2,
          .max = values.back()};
}

const Attempt* get_reported_attempt(const CaseState& state, const CaseResult& result) {
  return result.status == Status::flaky ? &state.attempts.back() : result.deciding_attempt;
}

std::vector<VariantCases> group_cases_by_variant(const Plan& plan) {
  std::vector<VariantCases> variants;
  std::map<std::string, std::size_t> index_by_label;
  std::vector<std::size_t> index_by_task;
  for (const Task& task : plan.tasks) {
    const auto [entry, is_new] = index_by_label.try_emplace(task.get_label(), variants.size());
    if (is_new) variants.push_back({entry->first});
    index_by_task.push_back(entry->second);
  }
  for (CaseId id = 0; id < plan.cases.size(); ++id) {
    if (plan.get_case_task(id).role == Task::Role::test)
      variants[index_by_task[plan.cases[id].task_id]].cases.push_back(id);
  }
  std::erase_if(variants, [](const VariantCases& variant) { return variant.cases.empty(); });
  return variants;
}

const Metric& get_metric_definition(const Plan& plan, CaseId id, std::string_view metric_name) {
  static const Metric undefined;  // only a corrupt journal has a value with no metric
  const auto& metrics = plan.get_case_task(id).spec.criteria.metrics;
  const auto found = std::ranges::find(metrics, metric_name, &Metric::name);
  return found != metrics.end() ? *found : undefined;
}

std::map<Series, Samples> collect_samples(const ClusterState& cluster, const ClusterResults& results) {
  const Plan& plan = cluster.plan;
  std::map<Series, Samples> samples_by_series;
  std::vector<std::map<std::string_view, Samples*>> samples_by_task(plan.tasks.size());
  for (CaseId id = 0; id < results.cases.size(); ++id) {
    prefetch_attempts(cluster, id);
    const Attempt* attempt = get_reported_attempt(cluster.cases[id], results.cases[id]);
    if (attempt == nullptr || plan.get_case_task(id).role != Task::Role::test) continue;
    for (const Measurement& measurement : attempt->metrics) {
      Samples*& samples = samples_by_task[plan.cases[id].task_id][measurement.name];
      if (samples == nullptr)
        samples =
            &samples_by_series[{plan.cluster, plan.get_case_task(id).get_label(), measurement.name, measurement.unit}];
      samples->push_back({id, measurement.value});
    }
  }
  return samples_by_series;
}

std::string format_setup_key(const RunInfo& info, const Plan& plan, TaskId task) {
  return format_setup(info, plan.tasks[task], {plan.shapes[plan.tasks[task].shape_index].geometry.nodes});
}

std::string format_setup_key(const RunInfo& info, const Plan& plan, const Samples& samples) {
  std::set<unsigned> group_sizes;
  for (const Sample& sample : samples) group_sizes.insert(plan.get_case_shape(sample.id).geometry.nodes);
  return format_setup(info, plan.get_case_task(samples.at(0).id), group_sizes);
}

ValueSummary summarize_samples(const Samples& samples) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const auto& sample : samples) values.push_back(sample.value);
  return ValueSummary::compute(std::move(values));
}

}  // namespace slurm_rt
