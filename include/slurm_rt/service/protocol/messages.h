#pragma once

// The messages between the daemon, which runs as root, and the worker, which runs as the service's user. Each worker
// process reads one request on standard input, and prints one response as the last line of its output.

#include <optional>

#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/node_change.h"

namespace slurm_rt::service {

// The hidden subcommand of `service` that starts a worker.
inline constexpr std::string_view kWorkerCommand = "errand";

struct WorkerRequest {
  enum class Kind : std::uint8_t {
    check_config,      // validates the suites and the run directory
    query_batch_size,  // finds how many of `nodes` the tests need in one run
    sweep,             // tests `nodes`
    plan_return,       // selects those of `nodes` that a retest needs
    retest,            // tests the nodes of `return_batch` in its reservation
    cancel_jobs,       // cancels the service's jobs
  };

  Kind kind = Kind::check_config;
  std::size_t suite_group_index = 0;  // into ServiceSettings::suites, for query_batch_size and sweep
  Strings nodes;
  ReturnBatch return_batch;
  ClusterAddress address;
  std::string user;
  std::string site_file;
  std::string site_text;  // as the daemon read it
  std::string mock_file;
};

struct NodeTestResult {
  enum class Kind : std::uint8_t {
    untested,
    passed,
    failed,
    suspect,
    busy,    // a user's job started first
    exempt,  // no test applies to the node
    // For plan_return:
    partner,  // a retest needs the node as a peer or group member
    ready,    // the node can be retested
  };

  std::string node;
  Kind kind = Kind::untested;
  std::optional<std::string> failed_test;  // if set, the node is to be drained for this test, with `message`
  std::string message;
  bool is_compared = false;  // with peers, in at least one test
  std::size_t required_peer_count =
      0;  // the minimum node count of its type that a skipped comparison needs; otherwise 0
};

struct WorkerResponse {
  std::vector<NodeTestResult> node_results;
  std::size_t min_batch_size = 0;
  std::string run_directory;
  std::optional<std::string> error;  // of the tests, Slurm or the run directory; never of a node
  bool is_finished = false;
};

std::string encode_worker_request(const WorkerRequest& request);
WorkerRequest decode_worker_request(std::string_view text);
std::string encode_worker_response(const WorkerResponse& response);

// The daemon's only way to read a response, which it does not trust. Throws SystemError unless `text` is well-formed
// and names only nodes of `request`, each at most once. Sanitizes and truncates all text.
WorkerResponse decode_worker_response(std::string_view text, const WorkerRequest& request);

}  // namespace slurm_rt::service
