#include "slurm_rt/model/test.h"

#include "slurm_rt/base/error.h"
#include "slurm_rt/model/error_catalog.h"

namespace slurm_rt {

Strings Criteria::get_files() const {
  Strings names;
  const auto add_source = [&](const OutputSource& source) {
    if (source.stream == OutputSource::Stream::file && !contains(names, source.file)) names.push_back(source.file);
  };
  for (const auto& expectation : expectations) add_source(expectation.source);
  for (const auto& metric : metrics) add_source(metric.source);
  return names;
}

void Test::set_skip_code(ErrorCode code) {
  skip_code = code;
  skip_reason = error_catalog::get_definition(code).reason_format;
}

std::map<std::string, std::string> SuiteRequest::get_settings_by_name() const {
  std::map<std::string, std::string> by_name;
  for (std::string_view setting : settings) {
    if (setting.find('=') == std::string::npos) throw UsageError("--set {}: write it as VAR=VALUE", setting);
    const std::string name(trim(take_until(setting, '=')));
    by_name[name] = setting;
  }
  return by_name;
}

std::string format_variant_label(const std::string& name, const KeyValuePairs& parameters) {
  Strings pairs;
  for (const auto& [key, value] : parameters) pairs.push_back(fmt::format("{}={}", key, value));
  return pairs.empty() ? name : sanitize_text(fmt::format("{}[{}]", name, join(pairs, ",")));
}

}  // namespace slurm_rt
