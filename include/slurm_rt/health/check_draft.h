// An unvalidated [[check]] table that `health init` or an importer writes to a health file.
#pragma once

#include <map>
#include <variant>

#include "slurm_rt/base/strings.h"

namespace slurm_rt::health {

struct CheckDraft {
  using Setting = std::variant<std::string, std::int64_t, bool, Strings, std::map<std::string, std::string>>;

  std::string name;
  std::string type;
  std::vector<std::pair<std::string, Setting>> settings;

  void add_setting(const std::string& key, const Setting& value) { settings.emplace_back(key, value); }
};

}  // namespace slurm_rt::health
