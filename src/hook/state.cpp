#include "slurm_rt/hook/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "slurm_rt/base/path_security.h"
#include "slurm_rt/config/table_reader.h"
#include "slurm_rt/health/health_file.h"

namespace slurm_rt::health {
namespace {

constexpr int kStateFormat = 1;
constexpr const char* kStateFileName = "state.toml";
constexpr const char* kSurvivorFilePrefix = "stuck-";

std::string format_stored_time(std::optional<WallTime> time) {
  return fmt::format("{:.6f}", time ? to_unix_seconds(*time) : 0.0);
}

std::optional<WallTime> read_stored_time(TableReader& reader, std::string_view key) {
  const double seconds = reader.read_number(key).value_or(0);
  return seconds > 0 ? std::optional(from_unix_seconds(seconds)) : std::nullopt;
}

ConsecutiveCounts read_counts(const TomlValue& table, ErrorList& errors) {
  TableReader reader(table, errors);
  return {.failure_count = static_cast<int>(reader.read_integer("failures", 0, INT16_MAX).value_or(0)),
          .pass_count = static_cast<int>(reader.read_integer("passes", 0, INT16_MAX).value_or(0)),
          .last_failure_time = read_stored_time(reader, "failed_at")};
}

}  // namespace

std::string format_hook_state(const HookState& state) {
  const CheckHistory& history = state.history;
  Strings return_times;
  for (const WallTime time : history.return_times) return_times.push_back(format_stored_time(time));
  std::string text = fmt::format("format = {}\nlooked_at = {}\ndrained_by = {}\nheld = {}\nresumes = [{}]\n",
                                 kStateFormat, format_stored_time(state.sync_time),
                                 quote_toml_string(history.drained_by), history.is_held, join(return_times, ", "));
  text += fmt::format("membership_at = {}\nfeatures = {}\n", format_stored_time(state.attributes_time),
                      format_toml(state.attributes.features));
  if (state.has_partitions) text += fmt::format("partitions = {}\n", format_toml(state.attributes.partitions));
  for (const auto& [check, counts] : history.counts) {
    text += fmt::format("streak.{} = {{ failures = {}, passes = {}, failed_at = {} }}\n", quote_toml_string(check),
                        counts.failure_count, counts.pass_count, format_stored_time(counts.last_failure_time));
  }
  for (const auto& [check, saved_state] : state.saved_states)
    text += fmt::format("memo.{} = {}\n", quote_toml_string(check), quote_toml_string(saved_state));
  return text;
}

HookState parse_hook_state(const std::string& text) {
  try {
    const TomlValue document = parse_toml(text, kStateFileName);
    ErrorList errors;
    TableReader reader(document, errors);
    if (!reader.read_integer("format", kStateFormat, kStateFormat)) return {};
    HookState state{
        .history = {.drained_by = reader.read_string("drained_by").value_or(""),
                    .is_held = reader.read_boolean("held").value_or(false)},
        .sync_time = read_stored_time(reader, "looked_at"),
        .attributes = {.features = reader.read_strings("features"), .partitions = reader.read_strings("partitions")},
        .has_partitions = reader.has_key("partitions"),
        .attributes_time = read_stored_time(reader, "membership_at")};
    reader.for_each_item("resumes", [&](const TomlValue& time) {
      state.history.return_times.push_back(from_unix_seconds(parse_number(time.text).value_or(0)));
    });
    reader.for_each_entry("memo", [&](const TomlValue& entry) { state.saved_states[entry.key] = entry.text; });
    reader.for_each_entry(
        "streak", [&](const TomlValue& entry) { state.history.counts[entry.key] = read_counts(entry, errors); });
    errors.throw_if_any();
    return state;
  } catch (const UsageError&) {
    return {};
  }
}

// Each node has its own directory, since several slurmd can share a host and state_dir can be on a shared file system.
HookStateStore::HookStateStore(const HealthConfig& config, const std::string& node, IfMissing if_missing)
    : directory_(fs::path(config.state_dir) / node) {
  try {
    if (if_missing == IfMissing::create) {
      create_trusted_directory(directory_);
    } else if (access(directory_.c_str(), F_OK) == 0) {
      require_trusted_path(directory_);
    }
  } catch (const Error& error) {
    error_ = error.what();
  }
}

std::string HookStateStore::read_or_empty(const std::string& file_name) const {
  const std::string path = directory_.native() + "/" + file_name;
  if (!is_usable() || access(path.c_str(), R_OK) != 0) return "";
  try {
    require_trusted_path(path);
    return read_file(path, kMaxConfigBytes);
  } catch (const Error&) {
    return "";
  }
}

HookState HookStateStore::load() const {
  return parse_hook_state(read_or_empty(kStateFileName));
}

void HookStateStore::save(const HookState& state) const {
  if (is_usable()) write_file_atomically(directory_ / kStateFileName, format_hook_state(state), 0644);
}

bool HookStateStore::can_save() const {
  if (!is_usable()) return false;
  const fs::path test_file = directory_ / "writable";
  try {
    write_file_atomically(test_file, "yes\n", 0644);
  } catch (const SystemError&) {
    return false;
  }
  unlink(test_file.c_str());
  return true;
}

FileDescriptor HookStateStore::acquire_lock(SteadyTime deadline) const {
  if (!is_usable()) return {};
  // The mode is 0600 because any user who can open the file can hold the lock.
  FileDescriptor file(open((directory_ / "lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  while (file && flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (SteadyClock::now() >= deadline) return {};
    std::this_thread::sleep_for(Duration(5));
  }
  return file;
}

CheckRunSettings HookStateStore::make_run_settings(const HookState& state, SteadyTime deadline) const {
  const auto read_survivors = [this](const std::string& check) { return read_or_empty(kSurvivorFilePrefix + check); };
  const auto write_survivors = [this](const std::string& check, const std::string& record) {
    try {
      create_trusted_directory(directory_);
      write_file_atomically(directory_ / (kSurvivorFilePrefix + check), record, 0644);
    } catch (const Error&) {
      return;  // an unprivileged `health check` cannot write to state_dir
    }
  };
  return {.deadline = deadline,
          .saved_states = state.saved_states,
          .read_unkillable_record = read_survivors,
          .write_unkillable_record = write_survivors};
}

}  // namespace slurm_rt::health
