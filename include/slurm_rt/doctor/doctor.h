#pragma once

// `slurm-rt doctor`: checks whether a site is ready for slurm-rt, and reports each result as a Finding.

#include "slurm_rt/model/run_results.h"

namespace slurm_rt::doctor {

enum class Topic : std::uint8_t {
  site_file,
  library,
  slurm_conf,
  controller,
  authentication,
  slurmdbd,
  nodes,
  submit_limits,
  wide_jobs,
  power_saving,
  cli_filter,
  draining,
  hook,
  job,
  launch,
  run_directory,
  srun,
  hook_on_node,
};

// Ordered by severity. `note` is a limitation of the site; `warn` is a misconfiguration that slurm-rt tolerates.
enum class Level : std::uint8_t { ok, note, warn, unknown, fail };

// Both return the values of `doctor --json`.
std::string_view to_string(Topic topic);
std::string_view to_string(Level level);

struct Finding {
  Topic topic = Topic::site_file;
  Level level = Level::ok;
  std::string message;
  std::string advice;
  std::string cluster;
};

using Findings = std::vector<Finding>;
using FindingCallback = std::function<void(const Finding&)>;

struct DoctorRequest {
  std::string site_file;  // the value of --config
  std::string mock_file;
  JobOptions options;
  std::string run_dir;
  Duration max_wait = std::chrono::seconds(30);
  bool dry_run = false;  // submit no probe job
};

// Checks the site file, then each cluster that it and `request.options` select. Calls `on_finding` as each is known.
void check_site(const DoctorRequest& request, const FindingCallback& on_finding);

}  // namespace slurm_rt::doctor
