#include "slurm_rt/job/wide_job_eligibility.h"

#include <algorithm>

#include "slurm_rt/base/files.h"
#include "slurm_rt/base/regex.h"

namespace slurm_rt {
namespace {

constexpr std::string_view kLauncherPattern = R"(\b(srun|mpirun|mpiexec|mpiexec\.\w+)\b)";
// The nodes of a wide job share one job id, so files that are named after it would collide.
constexpr std::string_view kJobIdPattern = R"(SLURM_JOB_?ID)";

bool matches_script(const fs::path& path, const Regex& pattern) {
  constexpr std::size_t kMaxScriptBytes = 1 << 20;
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kMaxScriptBytes) return false;
  try {
    return pattern.find_match(read_file(path, kMaxScriptBytes)).has_value();
  } catch (const SystemError&) {
    return false;  // it may still be readable on a node
  }
}

bool matches_file_tree(const fs::path& path, const Regex& pattern) {
  constexpr int kMaxFileCount = 1000;
  std::error_code error;
  int file_count = 0;
  for (fs::recursive_directory_iterator file(path, error), end; file != end && ++file_count <= kMaxFileCount;
       file.increment(error)) {
    if (matches_script(*file, pattern)) return true;
  }
  return matches_script(path, pattern);
}

// Reads only the absolute paths that `text` executes. Its other paths may be on a hung mount that it tests.
bool matches_invoked_program(std::string_view text, const Regex& pattern) {
  thread_local const Regex program_pattern(
      R"re((?:^|[;&|(]|\b(?:sh|bash|python3?|perl|source|exec)\s)\s*["']?(/[^\s;&|)"']+))re");
  for (auto match = program_pattern.find_match(text); match; match = program_pattern.find_match(text, match->end)) {
    if (matches_script(match->value, pattern)) return true;
  }
  return false;
}

bool matches_spec(const ExecutionSpec& spec, const Regex& pattern) {
  std::string text = fmt::format("{}\n{}\n{}", spec.before, spec.run, spec.after);
  for (const auto& [name, value] : spec.env) text += fmt::format("\n{}={}", name, value);
  return pattern.find_match(text) || matches_invoked_program(text, pattern) ||
         std::ranges::any_of(spec.copy, [&](const auto& path) { return matches_file_tree(path, pattern); }) ||
         std::ranges::any_of(spec.link, [&](const auto& path) { return matches_script(path, pattern); });
}

}  // namespace

JobPacker make_job_packer(const Plan& plan, const RunSettings& settings) {
  const bool is_width_explicit = settings.nodes_per_job > 0;
  const auto pattern = std::make_shared<Regex>(
      is_width_explicit ? std::string(kLauncherPattern) : fmt::format("{}|{}", kLauncherPattern, kJobIdPattern));
  return {plan, settings.nodes_per_job, [&plan, pattern](TaskId id) {
            const Task& task = plan.tasks[id];
            return !matches_spec(task.spec, *pattern) && std::ranges::none_of(task.inputs, [&](TaskId input) {
              return matches_spec(plan.tasks[input].spec, *pattern);
            });
          }};
}

}  // namespace slurm_rt
