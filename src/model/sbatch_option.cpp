#include "sbatch_option.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/base/units.h"
#include "slurm_rt/model/constraint.h"
#include "slurm_rt/model/job_options.h"
#include "slurm_rt/model/node.h"

namespace slurm_rt {
namespace {

std::string normalize_text(std::string_view input) {
  if (sanitize_text(input, 1024) != input) throw UsageError("the value must be one line of at most 1024 characters");
  return std::string(input);
}

std::string normalize_names(std::string_view input) {
  const Strings names = split(normalize_text(input), ", ");
  if (names.empty()) throw UsageError("a name is missing");
  return join(names, ",");
}

std::string normalize_clusters(std::string_view input) {
  return to_lower(normalize_names(input));
}

template <std::int64_t Min, std::int64_t Max>
std::string normalize_integer(std::string_view input) {
  const auto value = parse_integer(input);
  if (!value || *value < Min || *value > Max) {
    throw UsageError("'{}' is not a whole number from {} to {}", input, Min, Max);
  }
  return std::to_string(*value);
}

constexpr auto kNormalizeCount = normalize_integer<1, 100'000'000>;
constexpr auto kNormalizeSmallCount = normalize_integer<1, 32'767>;  // 16 bits in Slurm

std::string normalize_node_count(std::string_view input) {
  const Strings bounds = split(input, "-");
  if (bounds.size() == 2 && bounds[0] != bounds[1])
    throw UsageError("give one number; for a range, use a flexible test");
  return normalize_integer<1, kMaxHosts>(bounds.size() == 2 ? bounds[0] : input);
}

std::string normalize_nice(std::string_view input) {
  return input.empty() ? "100" : normalize_integer<-2'147'483'645, 2'147'483'645>(input);
}

// "0" means no limit, as in sbatch.
std::string normalize_minutes(std::string_view input) {
  if (contains({"unlimited", "infinite", "-1"}, to_lower(input))) return "0";
  if (parse_integer(input)) return normalize_integer<0, 527'040>(input);
  return std::to_string(std::chrono::ceil<std::chrono::minutes>(parse_duration(input)).count());
}

std::string normalize_mebibytes(std::string_view input) {
  constexpr std::uint64_t kMebibyte = 1 << 20;
  return std::to_string((parse_bytes(input, kMebibyte) + kMebibyte - 1) / kMebibyte);
}

std::string normalize_hostlist(std::string_view input) {
  expand_hostlist(input);
  return std::string(input);
}

std::string normalize_constraint(std::string_view input) {
  return Constraint(normalize_text(input)).get_text();
}

// A space separates two items, unless it is next to a colon.
std::string normalize_resources(std::string_view input) {
  return normalize_names(join(split(input, ":"), ":"));
}

std::string normalize_gres(std::string_view input) {
  if (to_lower(input) == "none") return "";
  std::string list = normalize_resources(input);
  Gres::parse_list(list);
  return list;
}

// "[TYPE:]COUNT,..."
std::string normalize_gpus(std::string_view input) {
  std::string list = normalize_resources(input);
  for (const auto& item : split(list, ",")) normalize_integer<0, 1'000'000>(item.substr(item.rfind(':') + 1));
  return list;
}

std::string normalize_gpus_or_all(std::string_view input) {
  return to_lower(input) == "all" ? "all" : normalize_gpus(input);
}

std::string normalize_time_point(std::string_view input) {
  parse_time_point(input, std::time(nullptr));
  return std::string(input);
}

std::string normalize_choice(std::string_view input, const Strings& choices) {
  if (!contains(choices, to_lower(input)))
    throw UsageError("unknown value '{}'; {}", input, format_suggestion(input, choices));
  return to_lower(input);
}

std::string normalize_exclusive(std::string_view input) {
  return input.empty() ? "" : normalize_choice(input, {"user", "mcs"});
}

std::string normalize_hint(std::string_view input) {
  return normalize_choice(input, {"nomultithread", "multithread"});
}

using enum SbatchOption::Value;

constexpr auto kOptions = std::to_array<SbatchOption>({
    {"account", 'A', required, normalize_text},
    {"begin", 'b', required, normalize_time_point},
    {"clusters", 'M', required, normalize_clusters},
    {"comment", 0, required, normalize_text},
    {"constraint", 'C', required, normalize_constraint},
    {"contiguous", 0, none, normalize_text},
    {"core-spec", 'S', required, normalize_integer<0, 32'767>},
    {"cpus-per-gpu", 0, required, kNormalizeSmallCount},
    {"cpus-per-task", 'c', required, kNormalizeSmallCount},
    {"deadline", 0, required, normalize_time_point},
    {"dependency", 'd', required, normalize_text},
    {"exclude", 'x', required, normalize_hostlist},
    {"exclusive", 0, optional, normalize_exclusive},
    {"export", 0, required, normalize_text},
    {"gpus", 'G', required, normalize_gpus},
    {"gpus-per-node", 0, required, normalize_gpus_or_all},
    {"gpus-per-task", 0, required, normalize_gpus},
    {"gres", 0, required, normalize_gres},
    {"hint", 0, required, normalize_hint},
    {"hold", 'H', none, normalize_text},
    {"job-name", 'J', required, normalize_text},
    {"licenses", 'L', required, normalize_text},
    {"mem", 0, required, normalize_mebibytes},
    {"mem-per-cpu", 0, required, normalize_mebibytes},
    {"mem-per-gpu", 0, required, normalize_mebibytes},
    {"mincpus", 0, required, kNormalizeSmallCount},
    {"network", 0, required, normalize_text},
    {"nice", 0, optional, normalize_nice},
    {"no-kill", 'k', none, normalize_text},
    {"no-requeue", 0, none, normalize_text},
    {"nodelist", 'w', required, normalize_hostlist},
    {"nodes", 'N', required, normalize_node_count},
    {"ntasks", 'n', required, kNormalizeCount},
    {"ntasks-per-core", 0, required, kNormalizeSmallCount},
    {"ntasks-per-node", 0, required, kNormalizeSmallCount},
    {"ntasks-per-socket", 0, required, kNormalizeSmallCount},
    {"overcommit", 'O', none, normalize_text},
    {"oversubscribe", 's', none, normalize_text},
    {"partition", 'p', required, normalize_names},
    {"prefer", 0, required, normalize_constraint},
    {"qos", 'q', required, normalize_text},
    {"reservation", 0, required, normalize_text},
    {"switches", 0, required, kNormalizeCount},
    {"threads-per-core", 0, required, kNormalizeSmallCount},
    {"time", 't', required, normalize_minutes},
    {"time-min", 0, required, normalize_minutes},
    {"tmp", 0, required, normalize_mebibytes},
    {"wckey", 0, required, normalize_text},
});

}  // namespace

const SbatchOption& find_sbatch_option(std::string_view name) {
  std::string long_name = to_lower(name);
  std::ranges::replace(long_name, '_', '-');
  if (long_name == "cluster") long_name = "clusters";
  if (long_name == "tasks-per-node") long_name = "ntasks-per-node";
  for (const auto& option : kOptions) {
    if (name.size() == 1 ? option.letter == name[0] : option.name == long_name) return option;
  }
  if (contains({"output", "o", "error", "e", "input", "i", "chdir", "d", "requeue", "array", "a", "wrap"}, long_name)) {
    throw UsageError("the sbatch option '{}' is not supported: slurm-rt decides that itself; remove it", name);
  }
  Strings names;
  for (const auto& option : kOptions) names.emplace_back(option.name);
  const std::string hint = format_suggestion(long_name, names);
  throw UsageError("unknown or unsupported sbatch option '{}'; {}", sanitize_text(name, 80),
                   hint.ends_with('?') ? hint : "the supported ones are " + join(names, ", "));
}

}  // namespace slurm_rt
