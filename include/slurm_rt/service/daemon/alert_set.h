#pragma once

// The conditions of one cluster that need an administrator.

#include "slurm_rt/service/daemon/notifications.h"

namespace slurm_rt::service {

struct AlertKey {
  AlertKind kind = AlertKind::config;
  std::string subject;  // for `tests` and `drain_limit`: the name of a suite group, or kRetestSubject

  // Returns "KIND" or "KIND:SUBJECT".
  [[nodiscard]] std::string to_string() const;
};

// By AlertKey::to_string(). The keys are text because a stored state may have kinds that this release does not know.
using AlertMessages = std::map<std::string, std::string>;

// Returns "tests" for "tests:/etc/slurm-rt/suites".
std::string parse_alert_name(const std::string& stored_key);

// Edits `messages`, and passes an event to `on_change` when an alert is raised or cleared.
class AlertSet {
 public:
  AlertSet(AlertMessages& messages, std::function<void(ServiceEvent)> on_change)
      : messages_(messages), on_change_(std::move(on_change)) {}

  // Raises the alert, or clears it if `message` is null. A new message for an active alert causes no event.
  void set_alert(const AlertKey& key, const std::optional<std::string>& message);
  void clear_alert(const AlertKey& key) { set_alert(key, std::nullopt); }
  // Removes the alerts that have a subject outside `subjects`, with no event.
  void retain_subjects(const Strings& subjects);

  [[nodiscard]] bool has_alert(const AlertKey& key) const { return messages_.contains(key.to_string()); }
  [[nodiscard]] bool has_alert_except(AlertKind kind) const;

 private:
  AlertMessages& messages_;
  std::function<void(ServiceEvent)> on_change_;
};

}  // namespace slurm_rt::service
