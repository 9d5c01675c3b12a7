#pragma once

// The daemon's side of the worker protocol.

#include "slurm_rt/service/daemon/service_config.h"
#include "slurm_rt/service/protocol/messages.h"

namespace slurm_rt::service {

class WorkerClient {
 public:
  virtual ~WorkerClient() = default;

  // Returns the validated response; any failure is in its `error`. Calls `should_stop` several times a second. Once
  // that returns true, the worker gets a limited time to cancel its jobs.
  virtual WorkerResponse send_request(WorkerRequest request, const std::function<bool()>& should_stop) = 0;
};

// Starts one worker process for each request, and adds the user, the site file and the mock file to it. Thread-safe.
class SubprocessWorkerClient final : public WorkerClient {
 public:
  explicit SubprocessWorkerClient(const ServiceConfig& config) : config_(config) {}

  WorkerResponse send_request(WorkerRequest request, const std::function<bool()>& should_stop) override;

 private:
  const ServiceConfig& config_;
};

}  // namespace slurm_rt::service
