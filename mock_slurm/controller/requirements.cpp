// Evaluates constraints and GRES requests. Shares no code with slurm-rt's planner, so that tests compare two
// independent implementations.
#include "common/release.h"
#include "controller/controller.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

// Evaluates a constraint for one node. As in Slurm, operators have no precedence and apply from left to right.
class ConstraintEvaluator {
 public:
  ConstraintEvaluator(const Cluster& cluster, const NodeInfo& node, std::string_view text)
      : cluster_features_(cluster.features), node_features_(split(node.features, ",")), remaining_(text) {}

  // Consumes the expression and `terminator`, which is ')', ']', or '\0' for the end of the text.
  bool evaluate_until(char terminator) {
    bool result = evaluate_term(terminator);
    while (!remaining_.empty() && remaining_[0] != terminator) {
      const char operation = take_character();
      if (operation != '&' && operation != ',' && operation != '|') throw SlurmError{ESLURM_INVALID_FEATURE};
      if (remaining_.empty()) break;
      const bool operand = evaluate_term(terminator);
      result = operation == '|' ? result || operand : result && operand;
    }
    if (take_character() != terminator) throw SlurmError{ESLURM_INVALID_FEATURE};
    return result;
  }

 private:
  char take_character() {
    if (remaining_.empty()) return '\0';
    const char first = remaining_[0];
    remaining_.remove_prefix(1);
    return first;
  }

  bool evaluate_term(char terminator) {
    if ((remaining_.starts_with('(') && terminator != ')') || (remaining_.starts_with('[') && terminator == '\0')) {
      return evaluate_until(take_character() == '(' ? ')' : ']');
    }
    const auto term = remaining_.substr(0, remaining_.find_first_of("&|,()[]"));
    remaining_.remove_prefix(term.size());
    const std::string name(term.substr(0, term.find('*')));
    if (!cluster_features_.contains(name)) throw SlurmError{ESLURM_INVALID_FEATURE};
    return std::ranges::contains(node_features_, name);
  }

  const std::set<std::string>& cluster_features_;
  Strings node_features_;
  std::string_view remaining_;
};

int get_gres_count(const GresCounts& counts, const std::string& name) {
  const auto found = counts.find(name);
  return found != counts.end() ? found->second : 0;
}

// Adds `item` ("gpu", "gpu:2", "gpu:a100" or "gpu:a100:2") to `counts`, under its name and under "name:type".
// Returns false if `item` is invalid.
bool add_gres(std::string_view item, GresCounts& counts) {
  auto fields = split(item.substr(0, item.find('(')), ":=");
  const auto count = fields.size() > 1 ? parse_integer(fields.back()) : std::nullopt;
  if (count) fields.pop_back();
  if (fields.empty() || fields.size() > 2 || count.value_or(1) < 0 || count > INT16_MAX) return false;
  counts[fields[0]] += static_cast<int>(count.value_or(1));
  if (fields.size() == 2) counts[join(fields, ":")] += static_cast<int>(count.value_or(1));
  return true;
}

GresCounts parse_tres(const Cluster& cluster, const std::string& text) {
  constexpr std::string_view kPrefix = "gres:";
  GresCounts counts;
  for (const auto& item : split(text, ",")) {
    if (item.starts_with("cpu:") || item.starts_with("cpu=")) continue;
    if (!item.starts_with(kPrefix) && !(release::kAcceptsGresSlash && item.starts_with("gres/"))) {
      throw SlurmError{ESLURM_INVALID_TRES};
    }
    if (!add_gres(item.substr(kPrefix.size()), counts)) throw SlurmError{ESLURM_INVALID_GRES};
  }
  for (const auto& [name, count] : counts) {
    if (!cluster.gres_names.contains(name.substr(0, name.find(':')))) throw SlurmError{ESLURM_INVALID_GRES};
  }
  return counts;
}

}  // namespace

bool meets_constraint(const Cluster& cluster, const NodeInfo& node, std::string_view constraint) {
  return constraint.empty() || ConstraintEvaluator(cluster, node, constraint).evaluate_until('\0');
}

GresCounts parse_node_gres(std::string_view text) {
  GresCounts counts;
  for (const auto& item : split(text, ",")) {
    if (!add_gres(item, counts)) {
      throw UsageError("invalid GRES '{}'; expected a value such as gpu:2 or gpu:a100:4", item);
    }
  }
  return counts;
}

GresCounts compute_gres_per_node(const Cluster& cluster, const Job& job) {
  const auto divide_among_nodes = [&](int total) { return (total + job.info.node_count - 1) / job.info.node_count; };
  auto counts = parse_tres(cluster, job.spec.gres_per_node);
  for (const auto& [name, count] : parse_tres(cluster, job.spec.gres_per_job)) {
    counts[name] = std::max(counts[name], divide_among_nodes(count));
  }
  for (const auto& [name, count] : parse_tres(cluster, job.spec.gres_per_task)) {
    counts[name] = std::max(counts[name], count * divide_among_nodes(job.info.task_count));
  }
  return counts;
}

bool has_gres(const Node& node, const GresCounts& requested, const GresCounts& used) {
  return std::ranges::all_of(requested, [&](const auto& entry) {
    return entry.second <= get_gres_count(node.gres, entry.first) - get_gres_count(used, entry.first);
  });
}

}  // namespace mock_slurm
