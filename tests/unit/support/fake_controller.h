#pragma once

#include <algorithm>
#include <functional>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/hostlist.h"
#include "slurm_rt/slurm/controller.h"

namespace slurm_rt {

// A controller in memory, with the idle nodes n1 to nN in one partition. Submitted jobs stay pending until the test
// changes them. A test overrides a method to give it another result.
class FakeController : public Controller {
 public:
  ClusterSnapshot cluster;
  std::vector<SlurmJob> jobs;
  std::vector<JobRequest> submitted_requests;
  Strings requests;  // such as "drain_node n1", in order
  // Called with each entry of `requests` before the request has any effect. It may throw.
  std::function<void(const std::string&)> before_request;

  explicit FakeController(unsigned node_count) {
    cluster.name = "test";
    cluster.node_types = {{.cpus = 2, .sockets = 1, .cores = 2, .memory_mib = 1024}};
    for (unsigned number = 1; number <= node_count; ++number)
      cluster.nodes.push_back({fmt::format("n{}", number), {NodeState::Base::idle}});
    cluster.partitions = {{.name = "main", .nodes = fmt::format("n[1-{}]", node_count), .is_default = true}};
  }

  Node& get_node(const std::string& name) { return cluster.nodes.at(cluster.find_node_ids({name}).at(0)); }

  // Drains the node as an administrator would, without an entry in `requests`.
  void set_drained(const std::string& name, const std::string& reason) {
    get_node(name).state.flags |= NodeState::drain;
    get_node(name).reason = reason;
  }

  void set_timeout(Duration /*timeout*/) override {}

  ClusterSnapshot load_snapshot() override {
    record_request("load_snapshot");
    return cluster;
  }

  NodeList load_nodes() override {
    record_request("load_nodes");
    return static_cast<const NodeList&>(cluster);
  }

  std::optional<Node> load_node(const std::string& name) override {
    record_request("load_node " + name);
    const Node* node = cluster.find_node(name);
    return node != nullptr ? std::optional(*node) : std::nullopt;
  }

  std::vector<Partition> load_partitions() override {
    record_request("load_partitions");
    return cluster.partitions;
  }

  std::vector<Reservation> load_reservations() override {
    record_request("load_reservations");
    return cluster.reservations;
  }

  SubmitReply submit_job(const JobRequest& request) override {
    record_request("submit_job");
    submitted_requests.push_back(request);
    jobs.push_back({.id = static_cast<std::uint32_t>(100 + submitted_requests.size()),
                    .name = request.options.get_text("job-name"),
                    .comment = request.options.get_text("comment")});
    return {SubmitReply::Status::accepted, jobs.back().id};
  }

  std::vector<SlurmJob> load_jobs() override {
    record_request("load_jobs");
    return jobs;
  }

  void cancel_job(std::uint32_t job_id) override {
    record_request(fmt::format("cancel_job {}", job_id));
    const auto job = std::ranges::find(jobs, job_id, &SlurmJob::id);
    if (job != jobs.end() && !job->has_ended()) job->state = SlurmJob::State::cancelled;
  }

  std::vector<StepUsage> load_step_usage(std::uint32_t /*job_id*/) override { return {}; }

  void drain_node(const std::string& node, const std::string& reason) override {
    record_request("drain_node " + node);
    set_drained(node, reason);
  }

  void undrain_node(const std::string& node) override {
    record_request("undrain_node " + node);
    get_node(node).state.flags &= ~NodeState::drain;
    get_node(node).reason.clear();
  }

  void create_reservation(const std::string& name, const Strings& nodes, const std::string& /*user*/) override {
    record_request("create_reservation");
    cluster.reservations.push_back({.name = name, .nodes = compress_hosts(nodes), .end = INT32_MAX});
  }

  bool try_delete_reservation(const std::string& name) override {
    record_request("delete_reservation");
    if (!std::ranges::all_of(jobs, &SlurmJob::has_ended)) return false;
    std::erase_if(cluster.reservations, [&](const Reservation& reservation) { return reservation.name == name; });
    return true;
  }

 private:
  void record_request(const std::string& request) {
    requests.push_back(request);
    if (before_request) before_request(request);
  }
};

}  // namespace slurm_rt
