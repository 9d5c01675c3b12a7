#pragma once

// A run on a FakeController and a FakeClock, with a temporary run directory. The test takes the roles of the scheduler
// and the job script: it changes job states and writes result records.

#include <doctest/doctest.h>
#include <fcntl.h>

#include <deque>

#include "../../../src/runner/job_dispatcher.h"
#include "slurm_rt/model/error_catalog.h"
#include "support/fake_clock.h"
#include "support/fake_controller.h"

namespace slurm_rt {

using namespace std::chrono_literals;
using JobState = SlurmJob::State;

class ScriptedController final : public FakeController {
 public:
  using FakeController::FakeController;

  std::deque<SubmitReply> submit_failures;  // the replies to the next submissions, which create no job
  bool loses_submit_replies = false;        // of submissions that do create a job

  SubmitReply submit_job(const JobRequest& request) override {
    SubmitReply reply = FakeController::submit_job(request);
    if (submit_failures.empty()) return loses_submit_replies ? SubmitReply{.message = "timed out"} : reply;
    jobs.pop_back();
    reply = submit_failures.front();
    submit_failures.pop_front();
    return reply;
  }
};

struct NoticeRecorder final : RunObserver {
  Strings messages;

  void on_event(const Event& /*event*/, const RunState& /*state*/) override {}
  void on_notice(std::string_view message) override { messages.emplace_back(message); }
};

// The plan has one task with a time limit of 60 s, and one case for each node: case 0 is on n1. A test may change
// `settings` and `plan` until its first call of get_run().
class RunnerFixture {
 public:
  explicit RunnerFixture(unsigned node_count) : controller(node_count) {
    plan.cluster = controller.cluster.name;
    plan.node_types = controller.cluster.node_types;
    plan.shapes.emplace_back().options.set_option("nodes", "1");
    plan.tasks.push_back({.name = "probe", .spec = {.run = "true", .time_limit = 60s}});
    for (NodeId id = 0; id < node_count; ++id) {
      plan.nodes.push_back({.name = controller.cluster.nodes[id].name});
      plan.cases.push_back({.task_id = 0, .nodes = {id}});
    }
  }

  Run& get_run() {
    if (!run_) {
      RunState state{.info = {.id = "run1", .directory = directory.get_path(), .settings = settings}};
      run_.emplace(std::move(state), std::nullopt, std::vector<RunObserver*>{&notices}, HistoryLookup(), clock);
      run_->add_cluster({.plan = plan});
    }
    return *run_;
  }

  const ClusterState& get_state() { return get_run().get_cluster(0); }

  // Returns the name of the error code of each attempt of the case, or "pass".
  std::string format_attempts(CaseId id) {
    Strings names;
    for (const Attempt& attempt : get_state().cases.at(id).attempts) {
      const bool is_pass = attempt.status == Status::pass;
      names.emplace_back(is_pass ? "pass" : error_catalog::get_definition(attempt.error_code).name);
    }
    return join(names, " ");
  }

  // Returns the node list of each submission, in order.
  [[nodiscard]] std::string format_submissions() const {
    Strings nodelists;
    for (const JobRequest& request : controller.submitted_requests)
      nodelists.push_back(request.options.nodelists.at(0));
    return join(nodelists, " ");
  }

  [[nodiscard]] std::size_t count_requests(const std::string& prefix) const {
    return std::ranges::count_if(controller.requests, [&](const auto& request) { return request.starts_with(prefix); });
  }

  // Adds a job for case `id` to the run and to the controller, with the Slurm id 200 + `id`.
  std::uint32_t add_submitted_job(CaseId id) {
    const auto index = static_cast<std::uint32_t>(get_state().jobs.size());
    const Job job{.sequences = {{.nodes = plan.cases[id].nodes, .cases = {id}}}, .time_limit_minutes = 2};
    get_run().emit_event(JobPrepared{0, job});
    get_run().emit_event(JobAccepted{0, index, 200 + id});
    controller.jobs.push_back({.id = 200 + id, .name = fmt::format("slurm-rt.run1.0.{}", index)});
    return index;
  }

  static std::uint32_t get_job_index(const SlurmJob& job) {
    return JobNameCodec("run1", 0).find_job_index(job).value();
  }

  const Job& get_job(const SlurmJob& job) { return get_state().jobs.at(get_job_index(job)); }

  void set_job_state(SlurmJob& job, JobState state) {
    job.state = state;
    job.nodes = compress_hosts(plan.get_node_names(get_job(job).get_nodes()));
  }

  [[nodiscard]] fs::path get_records_path(const SlurmJob& job, std::uint32_t sequence_index = 0) const {
    return directory.get_results_directory() /
           (get_result_file_stem(0, get_job_index(job), sequence_index) + ".records");
  }

  // Writes the records of a sequence whose first cases ended with `exit_statuses`, on the nodes `hostlist`.
  void write_records(const SlurmJob& job, std::uint32_t sequence_index, const std::string& hostlist,
                     const std::vector<int>& exit_statuses) const {
    std::string text = fmt::format("slurm-rt-records 1 {}\n", hostlist);
    for (std::size_t i = 0; i < exit_statuses.size(); ++i)
      text += fmt::format("ready {0}\nend {0} case exited {1} 1000 0 0\n", i, exit_statuses[i]);
    const fs::path path = get_records_path(job, sequence_index);
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), text, path.string());
  }

  // Ends `job` as COMPLETED, with a record of `exit_status` for each case.
  void complete_job(SlurmJob& job, int exit_status = 0) {
    std::uint32_t index = 0;
    for (const CaseSequence& sequence : get_job(job).sequences) {
      write_records(job, index++, compress_hosts(plan.get_node_names(sequence.nodes)),
                    std::vector(sequence.cases.size(), exit_status));
    }
    set_job_state(job, JobState::completed);
  }

  // Runs a JobDispatcher, and calls `simulate_job` at each of its iterations for each job that has not ended.
  void dispatch_cases(const std::function<void(SlurmJob&)>& simulate_job) {
    clock.after_sleep = [&] {
      if (clock.elapsed > 10min) FAIL("the dispatcher did not return within 10 simulated minutes");
      for (SlurmJob& job : controller.jobs) {
        if (!job.has_ended()) simulate_job(job);
      }
    };
    JobDispatcher(get_run(), 0, controller).dispatch_cases(nullptr);
    clock.after_sleep = nullptr;
  }

  void dispatch_passing_jobs() {
    dispatch_cases([&](SlurmJob& job) { complete_job(job); });
  }

  void dispatch_pending_jobs() {
    dispatch_cases([](SlurmJob& /*job*/) {});
  }

  FakeClock clock;
  ScriptedController controller;
  NoticeRecorder notices;
  TemporaryRunDirectory directory{fs::temp_directory_path()};
  RunSettings settings;
  Plan plan;

 private:
  std::optional<Run> run_;
};

}  // namespace slurm_rt
