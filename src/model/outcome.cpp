#include "slurm_rt/model/outcome.h"

#include <array>
#include <utility>

namespace slurm_rt {

std::string_view to_string(Status status) {
  constexpr std::array kNames = {"pass", "fail", "flaky", "skip", "untested", "error", "planned"};
  return kNames.at(std::to_underlying(status));
}

std::string_view to_string(Verdict verdict) {
  constexpr std::array kNames = {"pass", "fail", "suspect", "untested", "not_selected", "planned"};
  return kNames.at(std::to_underlying(verdict));
}

std::string_view to_string(NodeChange::Kind kind) {
  constexpr std::array kNames = {"left", "drained", "opened", "returned", "drained_again", "failed"};
  return kNames.at(std::to_underlying(kind));
}

}  // namespace slurm_rt
