#include "selection.h"

#include <algorithm>
#include <map>
#include <utility>

namespace slurm_rt {
namespace {

constexpr std::size_t kMaxChainLength = 1000;

// A depth-first topological sort.
class DependencySorter {
 public:
  DependencySorter(const std::vector<Variant>& variants, ErrorList& errors)
      : variants_(variants), errors_(errors), states_(variants.size()) {
    for (std::size_t i = 0; i < variants.size(); ++i) {
      indices_by_name_[variants[i].name].push_back(i);
      if (!variants[i].parameters.empty())
        indices_by_name_[format_variant_label(variants[i].name, variants[i].parameters)].push_back(i);
    }
  }

  void visit_variant(std::size_t index) {
    const Variant& variant = variants_[index];
    if (states_[index] == VisitState::finished) return;
    if (states_[index] == VisitState::in_progress || path_.size() >= kMaxChainLength) {
      const Strings cycle(std::ranges::find(path_, variant.name), path_.end());
      add_error(variant, cycle.empty() ? fmt::format("a chain of dependencies is over {} long", kMaxChainLength)
                                       : fmt::format("dependency cycle: {} -> {}; remove one dependency",
                                                     join(cycle, " -> "), variant.name));
      return;
    }
    states_[index] = VisitState::in_progress;
    path_.push_back(variant.name);
    for (const auto& name : variant.depends_on) {
      if (const auto found = indices_by_name_.find(name); found != indices_by_name_.end()) {
        for (const auto dependency : found->second) visit_variant(dependency);
      } else if (!errors_.is_full() && unknown_dependencies_.emplace(variant.origin, name).second) {
        Strings names;
        for (const auto& entry : indices_by_name_) names.push_back(entry.first);
        add_error(variant, fmt::format("depends_on: no test is named '{}'; {}", name, format_suggestion(name, names)));
      }
    }
    path_.pop_back();
    states_[index] = VisitState::finished;
    order_.push_back(index);
  }

  // Returns the indices visited since the last call, each after its dependencies, and resets the sort.
  std::vector<std::size_t> take_order() {
    std::ranges::fill(states_, VisitState::unvisited);
    return std::exchange(order_, {});
  }

 private:
  enum class VisitState { unvisited, in_progress, finished };

  void add_error(const Variant& variant, std::string_view message) {
    errors_.add_error(sanitize_text(fmt::format("{}: {}", variant.origin, message)));
  }

  const std::vector<Variant>& variants_;
  ErrorList& errors_;
  std::map<std::string, std::vector<std::size_t>> indices_by_name_;
  // The origin and name of each unknown dependency. All variants of a test share one error.
  std::set<std::pair<std::string, std::string>> unknown_dependencies_;
  std::vector<VisitState> states_;
  Strings path_;
  std::vector<std::size_t> order_;
};

bool is_requested(const Variant& variant, const SuiteRequest& request) {
  const auto matches_name = [&](const std::string& glob) {
    const std::string label = format_variant_label(variant.name, variant.parameters);
    return matches_glob(glob, variant.name) || glob == label || matches_glob(glob, label);
  };
  const auto has_tag = [&](const std::string& tag) { return std::ranges::contains(variant.tags, tag); };
  return (request.name_globs.empty() || std::ranges::any_of(request.name_globs, matches_name)) &&
         std::ranges::all_of(request.tags, has_tag);
}

}  // namespace

std::vector<Variant> select_variants(std::vector<Variant> variants, const SuiteRequest& request, ErrorList& errors) {
  DependencySorter sorter(variants, errors);
  for (std::size_t i = 0; i < variants.size(); ++i) sorter.visit_variant(i);
  sorter.take_order();  // the first pass only finds errors
  for (std::size_t i = 0; i < variants.size(); ++i) {
    if (is_requested(variants[i], request)) sorter.visit_variant(i);
  }
  std::vector<Variant> selected;
  for (const auto index : sorter.take_order()) selected.push_back(std::move(variants[index]));
  return selected;
}

}  // namespace slurm_rt
