#pragma once

// The implementation of Controller over libslurm, with the additional requests of `doctor` and of the dry run.

#include <memory>

#include "slurm_rt/slurm/controller.h"
#include "slurm_rt/slurm/setup.h"

namespace slurm_rt {

class LibslurmWorker;

// Reaches a controller through libslurm. libslurm can block for minutes or end the process, so each call runs in a
// worker process that is killed at the timeout and restarted on demand. A cluster that does not exist is a UsageError.
class LibslurmController final : public Controller {
 public:
  // With a `mock_file`, the worker loads mock_slurm instead of libslurm.
  explicit LibslurmController(ClusterAddress address, std::string mock_file = "");
  LibslurmController(LibslurmController&& other) noexcept;
  ~LibslurmController() override;

  void set_timeout(Duration timeout) override { timeout_ = timeout; }
  ClusterSnapshot load_snapshot() override;
  NodeList load_nodes() override;
  std::optional<Node> load_node(const std::string& name) override;
  std::vector<Partition> load_partitions() override;
  std::vector<Reservation> load_reservations() override;
  SubmitReply submit_job(const JobRequest& request) override;
  std::vector<SlurmJob> load_jobs() override;
  void cancel_job(std::uint32_t job_id) override;
  std::vector<StepUsage> load_step_usage(std::uint32_t job_id) override;
  void drain_node(const std::string& node, const std::string& reason) override;
  void undrain_node(const std::string& node) override;
  void create_reservation(const std::string& name, const Strings& nodes, const std::string& user) override;
  bool try_delete_reservation(const std::string& name) override;

  // Returns every cluster that slurmdbd knows.
  Strings load_cluster_names();
  LibslurmPaths get_libslurm_paths();
  // Tries the primary controller once.
  PingResult ping();
  SlurmSettings load_settings();
  // Returns the limits for the account, QOS and partitions of `options`.
  AccountLimits load_account_limits(const JobOptions& options);
  // Returns an empty list if there is no such node.
  NodeList load_node_with_type(const std::string& name);
  std::int64_t estimate_start_time(const JobRequest& request);

 private:
  template <auto Function, class... Args>
  auto call_worker(Duration timeout, const Args&... args);
  void start_worker();

  ClusterAddress address_;
  std::string mock_file_;
  Duration timeout_ = std::chrono::seconds(60);
  std::unique_ptr<LibslurmWorker> worker_;
};

// main() calls serve_controller_calls() when this is its only argument.
inline constexpr std::string_view kWorkerArgument = "--libslurm-worker";
int serve_controller_calls();

}  // namespace slurm_rt
