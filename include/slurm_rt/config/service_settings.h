#pragma once

// The settings of `slurm-rt service`, from the site file.

#include "slurm_rt/base/files.h"
#include "slurm_rt/base/units.h"
#include "slurm_rt/model/site.h"

namespace slurm_rt {

// The suites that have the same `every` interval. They run together.
struct SuiteGroup {
  Strings paths;  // empty for the built-in smoke suite
  Duration interval{};

  [[nodiscard]] std::string get_name() const { return paths.empty() ? "smoke" : join(paths, ","); }
};

// The site file's [service] table. docs/site.md describes the keys.
struct ServiceSettings {
  std::string user;
  std::vector<SuiteGroup> suites;
  JobOptions options;
  std::string run_dir;
  std::string state_dir = "/var/lib/slurm-rt";
  std::string metrics_file;
  std::string on_event;
  bool report_only = false;
  std::optional<CountOrPercent> max_testing;
  std::optional<CountOrPercent> max_drain;
  Duration drain_window = std::chrono::hours(24);
  Duration max_wait = std::chrono::minutes(2);
  Duration poll = std::chrono::seconds(5);
  Duration retest_after = std::chrono::minutes(10);
  unsigned resume_after = 3;
  unsigned max_resumes = 3;
  Duration flap_window = std::chrono::days(7);
  Duration keep_runs = std::chrono::days(7);

  // Both cover all groups in `suites`.
  [[nodiscard]] Strings get_suite_paths() const;
  [[nodiscard]] Duration get_min_interval() const;
};

// A site file, with its [service] table.
struct ServiceSiteConfig {
  Site site;
  ServiceSettings settings;
};

// Parses `text`, the content of the site file `file`, which must have a [service] table. Throws one UsageError that
// lists every error.
ServiceSiteConfig parse_service_site_config(std::string_view text, const std::string& file);

}  // namespace slurm_rt
