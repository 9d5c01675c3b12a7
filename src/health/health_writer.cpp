#include <algorithm>

#include "slurm_rt/config/toml_value.h"
#include "slurm_rt/health/health_file.h"

namespace slurm_rt::health {
namespace {

struct SettingFormatter {
  std::string operator()(const std::string& text) const { return quote_toml_string(text); }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(const Strings& list) const { return format_toml(list); }
  std::string operator()(const std::map<std::string, std::string>& table) const {
    Strings entries;
    for (const auto& [key, value] : table) entries.push_back(key + " = " + quote_toml_string(value));
    return "{ " + join(entries, ", ") + " }";
  }
};

}  // namespace

std::string format_toml(const Strings& list) {
  Strings quoted(list.size());
  std::ranges::transform(list, quoted.begin(), quote_toml_string);
  return "[" + join(quoted, ", ") + "]";
}

std::string format_toml(const CheckDraft& draft) {
  std::string text =
      fmt::format("[[check]]\nname = {}\ntype = {}\n", quote_toml_string(draft.name), quote_toml_string(draft.type));
  for (const auto& [key, value] : draft.settings) text += key + " = " + std::visit(SettingFormatter{}, value) + "\n";
  return text;
}

std::string CheckNameGenerator::generate_name(std::string_view description) {
  constexpr std::size_t kMaxStemLength = 48;
  std::string words(description.substr(0, kMaxStemLength));
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  const std::string stem = join(split(words, " "), "-");
  std::string name = stem;
  while (!used_names_.insert(name).second) name = fmt::format("{}-{}", stem, ++collision_counts_[stem] + 1);
  return name;
}

}  // namespace slurm_rt::health
