#include "check_registry.h"

namespace slurm_rt::health {
namespace {

struct RegistryEntry {
  std::string_view name;
  std::unique_ptr<CheckType> (*read_settings)(CheckReader&);
};

#define SLURM_RT_MAKE_ENTRY(name, read_settings) RegistryEntry{name, read_settings},
constexpr std::array kRegistry = {SLURM_RT_CHECK_TYPES(SLURM_RT_MAKE_ENTRY)};
#undef SLURM_RT_MAKE_ENTRY

const RegistryEntry* parse_type_name(const std::string& text) {
  const std::string name = to_lower(trim(text));
  for (const auto& entry : kRegistry) {
    if (entry.name == name) return &entry;
  }
  Strings names;
  for (const auto& entry : kRegistry) names.emplace_back(entry.name);
  throw UsageError("unknown value '{}'; {}", text, format_suggestion(name, names));
}

}  // namespace

std::unique_ptr<CheckType> read_check_type(TableReader& table) {
  table.require_key("type");
  const RegistryEntry* entry = table.read_parsed("type", parse_type_name).value_or(nullptr);
  if (entry == nullptr) return nullptr;
  CheckReader reader(table);
  return entry->read_settings(reader);
}

}  // namespace slurm_rt::health
