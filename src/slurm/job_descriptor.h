#pragma once

// Converts a JobRequest to the message and the environment that sbatch would send for the same options.

#include <deque>

#include "release.h"
#include "slurm_rt/model/slurm_job.h"

namespace slurm_rt::api {

// Owns a job_desc_msg_t and the strings that it points to.
class JobDescriptor {
 public:
  explicit JobDescriptor(const JobRequest& request);
  JobDescriptor(const JobDescriptor&) = delete;
  JobDescriptor& operator=(const JobDescriptor&) = delete;

  job_desc_msg_t* get() { return &message_; }

 private:
  // Returns a copy of `text` that lives as long as the descriptor, or null if `text` is empty.
  char* store_string(std::string text);

  void set_strings(const JobOptions& options);
  void set_size(const JobOptions& options);
  void set_resources(const JobOptions& options);
  void set_scheduling(const JobOptions& options);

  job_desc_msg_t message_{};
  std::deque<std::string> strings_;
  Strings variables_;
  std::vector<char*> variable_pointers_;
};

// Returns the request's environment, with the variables that sbatch adds.
Environment make_sbatch_environment(const JobRequest& request, const job_desc_msg_t& job);

}  // namespace slurm_rt::api
