#pragma once

// Selects nodes by their Slurm state.

#include "slurm_rt/model/node.h"

namespace slurm_rt {

// When a node can start one of our jobs, given its state, partition and reservations.
enum class Readiness : std::uint8_t { now, later, never };

// The STATES grammar: "idle", "avail", "all", "idle+drain|mix*".
class StateFilter {
 public:
  explicit StateFilter(std::string_view text);  // throws UsageError

  // A node may have `ignored_flags` although the filter omits them, such as those of a requested reservation.
  [[nodiscard]] bool matches(NodeState state, Readiness readiness, std::uint32_t ignored_flags = 0) const;
  [[nodiscard]] const std::string& get_text() const { return text_; }

 private:
  // One alternative of the filter.
  struct Term {
    enum class Keyword { states, all, avail, idle };
    Keyword keyword = Keyword::states;
    std::uint32_t bases = ~0U;  // a bit for each matching base state
    std::uint32_t flags = 0;
    bool allows_other_flags = false;  // the term ends with "*"
  };
  static Term parse_term(std::string_view text);

  std::string text_;
  std::vector<Term> terms_;
};

}  // namespace slurm_rt
