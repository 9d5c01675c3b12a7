#include "slurm_rt/node_control/audit_log.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "slurm_rt/base/clock.h"
#include "slurm_rt/base/json_string.h"
#include "slurm_rt/base/users.h"

namespace slurm_rt {

fs::path AuditLog::get_default_path(bool is_mock) {
  return get_xdg_directory("XDG_STATE_HOME", ".local/state") / (is_mock ? "mock-audit.jsonl" : "audit.jsonl");
}

void AuditLog::append_entry(const Entry& entry) const {
  if (file.empty()) return;
  constexpr std::array kActionNames = {"drain", "undrain", "reserve", "return", "unreserve", "error"};
  std::string before = "null";
  if (entry.before != nullptr) {
    before = fmt::format(R"({{"state": "{}", "reason": {}}})", entry.before->state.to_string(),
                         format_json_string(entry.before->reason));
  }
  const std::string line = fmt::format(
      R"({{"format": 1, "time": "{:%FT%TZ}", "action": "{}", "cluster": {}, "nodes": {}, "reason": {}, "before": {}, )"
      R"("user": {}, "by": {}}})"
      "\n",
      fmt::gmtime(static_cast<std::time_t>(to_unix_seconds(get_wall_time()))),
      kActionNames.at(std::to_underlying(entry.action)), format_json_string_or_null(cluster),
      format_json_strings(entry.nodes), format_json_string(entry.reason), before,
      format_json_string(get_user_name(geteuid())), format_json_string(requester));
  try {
    create_directories_or_throw(file.parent_path());
    const FileDescriptor output = open_file(file, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644);
    write_all(output.get(), line, file);
    if (fdatasync(output.get()) != 0 && errno != EINVAL)
      throw SystemError("cannot write {}: {}", file.string(), format_errno());
  } catch (const SystemError& error) {
    if (!on_write_failure) throw;
    on_write_failure(line, error);
  }
}

}  // namespace slurm_rt
