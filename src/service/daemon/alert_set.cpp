#include "slurm_rt/service/daemon/alert_set.h"

#include <algorithm>

namespace slurm_rt::service {

std::string AlertKey::to_string() const {
  return std::string(get_alert_name(kind)) + (subject.empty() ? "" : ":" + subject);
}

std::string parse_alert_name(const std::string& stored_key) {
  return stored_key.substr(0, stored_key.find(':'));
}

void AlertSet::set_alert(const AlertKey& key, const std::optional<std::string>& message) {
  if (message) {
    const bool is_new = messages_.insert_or_assign(key.to_string(), sanitize_text(*message)).second;
    if (is_new) on_change_({.kind = ServiceEvent::Kind::alert_raised, .reason = *message, .alert = key.kind});
  } else if (const auto entry = messages_.extract(key.to_string())) {
    on_change_({.kind = ServiceEvent::Kind::alert_cleared, .reason = entry.mapped(), .alert = key.kind});
  }
}

void AlertSet::retain_subjects(const Strings& subjects) {
  std::erase_if(messages_, [&](const auto& entry) {
    const auto colon = entry.first.find(':');
    return colon != std::string::npos && !std::ranges::contains(subjects, entry.first.substr(colon + 1));
  });
}

bool AlertSet::has_alert_except(AlertKind kind) const {
  return std::ranges::any_of(messages_,
                             [&](const auto& entry) { return parse_alert_name(entry.first) != get_alert_name(kind); });
}

}  // namespace slurm_rt::service
