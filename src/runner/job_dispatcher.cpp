#include "job_dispatcher.h"

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/job/wide_job_eligibility.h"

namespace slurm_rt {
namespace {

using namespace std::chrono_literals;

constexpr Duration kIterationInterval = 10ms;
constexpr Duration kMaxOutageDuration = 15min;
constexpr Duration kCancelTimeout = 30s;

class WrongClusterError : public UsageError {
 public:
  using UsageError::UsageError;
};

}  // namespace

JobDispatcher::JobDispatcher(Run& run, std::uint32_t cluster_index, Controller& controller)
    : run_(run),
      clock_(run.get_clock()),
      cluster_index_(cluster_index),
      state_(run.get_cluster(cluster_index)),
      controller_(controller),
      packer_(make_job_packer(state_.plan, run.get_info().settings)),
      nodes_(state_.plan, run.get_info().settings.wake, clock_),
      tracker_(run, cluster_index, controller, nodes_),
      sampler_(run, cluster_index, controller),
      collector_(run, cluster_index, nodes_, sampler_, packer_),
      queue_(run, cluster_index, controller, nodes_, tracker_, collector_, packer_) {
  for (std::uint32_t index = 0; index < state_.jobs.size(); ++index) {
    if (state_.jobs[index].end_state) continue;
    ActiveJob& active = tracker_.add_job(index);
    active.is_resumed = true;
    if (!run.get_info().local) continue;
    // A local job cannot be polled, so it counts as cancelled.
    active.slurm_job = SlurmJob{.state = SlurmJob::State::cancelled};
    active.ended_since = clock_.get_steady_time();
    active.is_cancel_requested = true;
  }
}

void JobDispatcher::dispatch_cases(const NodeList* nodes) {
  ClusterStopped stopped{.cluster = cluster_index_};
  try {
    queue_.decide_dependency_failures();
    if (has_work() && !run_.get_info().local) {
      if (nodes != nullptr) {
        nodes_.update_nodes(*nodes);
      } else {
        nodes_.update_nodes(load_verified_snapshot());
      }
    }
    while (has_work() && !run_.get_stop_reason()) {
      run_iteration();
      if (has_work()) clock_.sleep_for(kIterationInterval);
    }
    if (!has_work()) return;
    stopped.reason = run_.format_stop_reason();
  } catch (const WrongClusterError& error) {
    // Cancels nothing, because the requests would go to the wrong controller.
    run_.emit_event(ClusterStopped{.cluster = cluster_index_, .reason = error.what(), .failed = true});
    return;
  } catch (const std::exception& error) {
    stopped.reason = error.what();
    stopped.failed = true;
  }
  cancel_remaining_jobs();
  if (const auto job_count = tracker_.get_jobs().size(); job_count > 0) {
    stopped.reason += fmt::format("; {} may still be queued: run 'slurm-rt cancel {}'", format_count(job_count, "job"),
                                  run_.get_info().id);
    stopped.failed = true;
  }
  run_.emit_event(std::move(stopped));
}

// `resume` may run with a different SLURM_CONF, under which the jobs of the run would appear to be purged.
ClusterSnapshot JobDispatcher::load_verified_snapshot() {
  ClusterSnapshot snapshot = controller_.load_snapshot();
  if (snapshot.name != state_.plan.cluster) {
    throw WrongClusterError("this shell's slurm.conf leads to the cluster {}; correct SLURM_CONF, then resume",
                            snapshot.name);
  }
  return snapshot;
}

void JobDispatcher::run_iteration() {
  const Duration outage_timeout = std::min(kMaxOutageDuration, run_.get_info().settings.max_wait);
  if (!poll_controller() && outage_since_ && clock_.get_steady_time() - *outage_since_ >= outage_timeout)
    throw SystemError("the Slurm controller has not answered for {}", format_duration(outage_timeout));
  finalize_ended_jobs(MissingRecordPolicy::wait);
  if (outage_since_) return;
  sampler_.sample_jobs(tracker_.get_jobs());
  queue_.enforce_max_wait();
  queue_.submit_jobs();
}

void JobDispatcher::cancel_remaining_jobs() {
  controller_.set_timeout(10s);
  tracker_.request_cancel_all();
  const int interrupt_count = get_interrupt_count();
  auto deadline = clock_.get_steady_time() + kCancelTimeout;
  while (!tracker_.get_jobs().empty() && clock_.get_steady_time() < deadline) {
    // Another interrupt ends the wait during an outage, but never while the controller accepts the cancels.
    if (outage_since_ && get_interrupt_count() > interrupt_count) return;
    const auto start_time = clock_.get_steady_time();
    // A successful poll does not count toward the deadline: under a rate limit, the cancels can take minutes.
    if (poll_controller()) deadline += clock_.get_steady_time() - start_time;
    finalize_ended_jobs(MissingRecordPolicy::ignore);
    clock_.sleep_for(kIterationInterval);
  }
}

bool JobDispatcher::poll_controller() {
  if (run_.get_info().local) return true;
  try {
    if (!tracker_.poll_jobs(queue_.has_pending_cases())) return false;
  } catch (const Error& error) {
    if (!outage_since_) {
      run_.publish_notice(fmt::format("{}: {}; trying again", state_.plan.cluster, error.what()));
      outage_since_ = clock_.get_steady_time();
    }
    return false;
  }
  if (outage_since_) {
    run_.publish_notice(fmt::format("{}: the controller answers again", state_.plan.cluster));
    queue_.extend_max_wait(clock_.get_steady_time() - *outage_since_);
    outage_since_.reset();
  }
  queue_.request_scan();
  return true;
}

void JobDispatcher::finalize_ended_jobs(MissingRecordPolicy missing_records) {
  std::vector<std::uint32_t> ready_indexes;
  for (const auto& [index, active] : tracker_.get_jobs()) {
    if (tracker_.is_ready_to_finalize(index)) ready_indexes.push_back(index);
  }
  for (const auto index : ready_indexes) {
    const ActiveJob& active = tracker_.get_jobs().at(index);
    auto finalized = collector_.collect_results(index, active, missing_records);
    if (!finalized) continue;
    if (!active.is_cancel_requested || active.running_since) {
      nodes_.mark_released(state_.jobs[index].get_nodes());
      queue_.restart_max_wait();
    }
    sampler_.remove_job(index);
    queue_.end_backoff();  // the job may have counted toward a submit limit
    queue_.finalize_job(std::move(*finalized));
  }
}

}  // namespace slurm_rt
