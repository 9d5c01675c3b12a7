#pragma once

#include "slurm_rt/base/clock.h"
#include "slurm_rt/model/cluster.h"
#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt {

// The requests that the runner, the service and node_control send to one cluster's controller. LibslurmController is
// the real implementation, and unit tests have one in memory. Failures are SystemError. An object is not thread-safe.
class Controller {
 public:
  virtual ~Controller() = default;

  // Sets the timeout of each later request.
  virtual void set_timeout(Duration timeout) = 0;

  // Fails within seconds if there is no controller.
  virtual ClusterSnapshot load_snapshot() = 0;
  virtual NodeList load_nodes() = 0;
  virtual std::optional<Node> load_node(const std::string& name) = 0;
  virtual std::vector<Partition> load_partitions() = 0;
  virtual std::vector<Reservation> load_reservations() = 0;

  // Does not throw for a failure of Slurm: the reply's status says what to do.
  virtual SubmitReply submit_job(const JobRequest& request) = 0;
  // Returns all jobs of this user, in one request.
  virtual std::vector<SlurmJob> load_jobs() = 0;
  // A job that has already ended is not an error.
  virtual void cancel_job(std::uint32_t job_id) = 0;
  virtual std::vector<StepUsage> load_step_usage(std::uint32_t job_id) = 0;

  // These write unconditionally. Only write_node_state() calls them, after it has read the node.
  virtual void drain_node(const std::string& node, const std::string& reason) = 0;
  virtual void undrain_node(const std::string& node) = 0;

  // Reserves `nodes` for `user`, from now and for a year. Running jobs continue.
  virtual void create_reservation(const std::string& name, const Strings& nodes, const std::string& user) = 0;
  // Returns false while the reservation has a job.
  virtual bool try_delete_reservation(const std::string& name) = 0;
};

}  // namespace slurm_rt
