#include "common/names.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/release.h"
#include "slurm_rt/base/error.h"

namespace mock_slurm {
namespace {

constexpr std::array kBaseStates = {"unknown", "down", "idle", "allocated", "error", "mixed", "future"};

constexpr auto kStateFlags = std::to_array<std::pair<std::string_view, std::uint32_t>>({
    {"cloud", NODE_STATE_CLOUD},
    {"completing", NODE_STATE_COMPLETING},
    {"drain", NODE_STATE_DRAIN},
    {"dynamic_future", NODE_STATE_DYNAMIC_FUTURE},
    {"dynamic_norm", NODE_STATE_DYNAMIC_NORM},
    {"fail", NODE_STATE_FAIL},
    {"invalid_reg", NODE_STATE_INVALID_REG},
    {"maintenance", NODE_STATE_MAINT},
    {"not_responding", NODE_STATE_NO_RESPOND},
    {"planned", NODE_STATE_PLANNED},
    {"power_down", NODE_STATE_POWER_DOWN},
    {"powered_down", NODE_STATE_POWERED_DOWN},
    {"powering_down", NODE_STATE_POWERING_DOWN},
    {"powering_up", NODE_STATE_POWERING_UP},
    {"reboot_issued", NODE_STATE_REBOOT_ISSUED},
    {"reboot_requested", NODE_STATE_REBOOT_REQUESTED},
    {"reserved", NODE_STATE_RES},
});

}  // namespace

std::uint32_t parse_node_state(std::string_view text) {
  std::uint32_t base = NODE_STATE_IDLE;
  std::uint32_t flags = 0;
  Strings choices(kBaseStates.begin(), kBaseStates.end());
  for (const auto& [name, bit] : kStateFlags) choices.emplace_back(name);
  for (const auto& word : split(to_lower(text), "+")) {
    const std::size_t index = std::ranges::find(choices, word) - choices.begin();
    if (index == choices.size()) throw UsageError("unknown state '{}'; {}", word, format_suggestion(word, choices));
    if (index < kBaseStates.size()) {
      base = index;
    } else {
      flags |= kStateFlags.at(index - kBaseStates.size()).second;
    }
  }
  return base | flags;
}

std::string format_node_state(std::uint32_t state) {
  Strings words = {kBaseStates.at(state & NODE_STATE_BASE)};
  for (const auto& [name, bit] : kStateFlags) {
    if ((state & bit) != 0) words.emplace_back(name);
  }
  return to_upper(join(words, "+"));
}

std::string format_job_state(std::uint32_t state) {
  constexpr std::array kNames = {"PENDING", "RUNNING",   "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED",
                                 "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return (state & JOB_COMPLETING) != 0 ? "COMPLETING" : kNames.at(state & JOB_STATE_BASE);
}

const char* get_error_message(int code) {
  static const std::map<int, const char*> kMessages = {
      {ESLURM_ACCESS_DENIED, "Access/permission denied"},
      {ESLURM_ACCOUNTING_POLICY,
       "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
      {ESLURM_ALREADY_DONE, "Job/step already completing or completed"},
      {ESLURM_DEFAULT_PARTITION_NOT_SET, "No partition specified or system default partition"},
      {ESLURM_ENVIRONMENT_MISSING, "Environment is missing in job"},
      {ESLURM_INVALID_ACCOUNT, "Invalid account or account/partition combination specified"},
      {ESLURM_INVALID_FEATURE, "Invalid feature specification"},
      {ESLURM_INVALID_GRES, "Invalid generic resource (gres) specification"},
      {ESLURM_INVALID_JOB_ID, "Invalid job id specified"},
      {ESLURM_INVALID_NODE_COUNT, "Node count specification invalid"},
      {ESLURM_INVALID_NODE_NAME, "Invalid node name specified"},
      {ESLURM_INVALID_NODE_STATE, "Invalid node state specified"},
      {ESLURM_INVALID_PARTITION_NAME, "Invalid partition name specified"},
      {ESLURM_INVALID_QOS, "Invalid qos specification"},
      {ESLURM_INVALID_TRES, "Invalid Trackable RESource (TRES) specification"},
      {ESLURM_JOB_HELD, "Job is in held state, pending scheduler release"},
      {ESLURM_JOB_SCRIPT_MISSING, "Job script not specified"},
      {ESLURM_NODES_BUSY, "Requested nodes are busy"},
      {ESLURM_NODE_NOT_AVAIL, "Required node not available (down, drained or reserved)"},
      {ESLURM_PARTITION_NOT_AVAIL, "Required partition not available (inactive or drain)"},
      {ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE, "Requested node configuration is not available"},
      {ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE, "Requested partition configuration not available now"},
      {ESLURM_RESERVATION_ACCESS, "Access denied to requested reservation"},
      {ESLURM_RESERVATION_BUSY, "Requested reservation is in use"},
      {ESLURM_RESERVATION_INVALID, "Requested reservation is invalid"},
      {ESLURM_RESERVATION_NAME_DUP, "Duplicate reservation name"},
      {ESLURM_RESERVATION_OVERLAP, "Requested reservation overlaps with another reservation"},
      {ESLURM_USER_ID_MISSING, "Invalid user id"},
      {SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR, "Unable to contact slurm controller (connect failure)"},
      {SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR, "Unable to contact slurm controller (receive failure)"},
      {SLURM_COMMUNICATIONS_CONNECTION_ERROR, "Communication connection failure"},
      {SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT, "Socket timed out on send/recv operation"},
  };
  const auto found = kMessages.find(code == release::kInvalidTransitionError ? ESLURM_INVALID_NODE_STATE : code);
  return found != kMessages.end() ? found->second : std::strerror(code);
}

}  // namespace mock_slurm
