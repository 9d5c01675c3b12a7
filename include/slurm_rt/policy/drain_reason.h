#pragma once

// The text of a drain that slurm-rt made: "slurm-rt:check:NAME: message" or "slurm-rt:test:NAME (held): message".
// Slurm's reason is the only record of who owns a drain, so it survives the loss of every file.

#include <optional>

#include "slurm_rt/model/node.h"

namespace slurm_rt {

// The health check or test that drained a node.
struct DrainOwner {
  enum class Kind : std::uint8_t { check, test };

  Kind kind = Kind::check;
  std::string name;

  // Returns "slurm-rt:check:NAME" or "slurm-rt:test:NAME", with NAME as encode_owner_name() writes it.
  [[nodiscard]] std::string format_prefix() const;

  // Owners are equal if a reason spells them identically.
  bool operator==(const DrainOwner& other) const { return format_prefix() == other.format_prefix(); }
};

struct DrainReason {
  DrainOwner owner;
  bool is_held = false;  // only an administrator may undrain the node
  std::string message;

  bool operator==(const DrainReason&) const = default;
};

// Returns `name` as one printable word that does not end in a colon.
std::string encode_owner_name(std::string_view name);

// Sanitizes and truncates the message.
std::string format_drain_reason(const DrainReason& reason);

// Returns null if slurm-rt did not write `text`.
std::optional<DrainReason> parse_drain_reason(std::string_view text);

// Returns null unless `node` is drained, and by slurm-rt. Slurm can keep the reason of a node that was undrained.
std::optional<DrainReason> get_own_drain(const Node& node);

}  // namespace slurm_rt
