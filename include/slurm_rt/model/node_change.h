#pragma once

// Records of drains and returns, which the journal and the service's state both store.

#include "slurm_rt/base/strings.h"

namespace slurm_rt {

// One change, or attempted change, of a node's state in Slurm.
struct NodeChange {
  enum class Kind : std::uint8_t {
    unchanged,             // the node has no drain of the requesting owner
    drained,               // for a failure
    undrained_for_retest,  // inside a reservation; recorded before the write, which may not have happened
    returned,              // passed its retest, and stays undrained
    drained_again,         // after its retest
    failed,                // the change could not be made
  };

  std::string node;
  Kind kind = Kind::unchanged;
  std::string reason;
  // For `unchanged`: the node was DOWN, and got the drain flag but kept Slurm's reason. Not stored.
  bool is_drained_while_down = false;
};

// Returns the name that reports and the service's state use.
std::string_view to_string(NodeChange::Kind kind);

// A node that a test drained, and that is to be retested.
struct ReturnCandidate {
  std::string node;
  std::string reason;  // of its drain
};

// Return candidates, and the reservation that keeps users' jobs off them during the retest.
struct ReturnBatch {
  std::string reservation;
  Strings nodes;  // the nodes to reserve: the candidates, and the peers and partners that their tests need
  std::vector<ReturnCandidate> candidates;
  bool is_managed_by_service = false;  // the run only tests; the service runs the return transaction
};

}  // namespace slurm_rt
