#include "job_progress_monitor.h"

#include <algorithm>

#include "slurm_rt/runner/record_evaluator.h"

namespace slurm_rt {
namespace {

constexpr Duration kFirstRecordTimeout = std::chrono::minutes(3);  // covers a prolog, and a new file on NFS
constexpr Duration kRecordGracePeriod = std::chrono::seconds(45);
constexpr Duration kJobEndTimeout = std::chrono::seconds(10);  // after the last sequence has finished

}  // namespace

JobProgressMonitor::JobProgressMonitor(const Run& run, std::uint32_t cluster_index, std::uint32_t job_index)
    : run_(run),
      clock_(run.get_clock()),
      cluster_index_(cluster_index),
      job_index_(job_index),
      state_(run.get_cluster(cluster_index)),
      sequences_(state_.jobs[job_index].sequences.size()) {}

void JobProgressMonitor::poll_sequence(std::uint32_t sequence_index) {
  SequenceProgress& progress = sequences_[sequence_index];
  if (progress.state == State::finished || progress.state == State::aborted) return;
  const auto now = clock_.get_steady_time();
  if (!progress.record_deadline) progress.record_deadline = now + kFirstRecordTimeout;
  const ResultFiles files(run_.get_directory(), get_result_file_stem(cluster_index_, job_index_, sequence_index));
  const auto size = files.get_records_size();
  const bool has_grown = size != progress.records_size;
  progress.records_size = size;
  if (!has_grown && now < *progress.record_deadline) return;

  const CaseIds& cases = state_.jobs[job_index_].sequences[sequence_index].cases;
  const ResultRecords records = files.read_records(state_.plan, cases);
  if (records.is_aborted() || records.called_srun) {
    progress.state = State::aborted;
  } else if (records.cases.size() == cases.size()) {
    progress.state = State::finished;
  } else if (has_grown) {
    progress.state = State::active;
    progress.record_deadline = now + get_record_timeout(state_.plan, cases, records, kRecordGracePeriod);
  } else if (sequences_.size() > 1) {  // Slurm itself ends a narrow job whose node is lost
    progress.state = State::unresponsive;
  }
}

void JobProgressMonitor::poll_first_active_sequence() {
  for (; first_active_index_ < sequences_.size(); ++first_active_index_) {
    if (sequences_[first_active_index_].state == State::active) poll_sequence(first_active_index_);
    if (sequences_[first_active_index_].state == State::active) return;
  }
  if (!inactive_since_) inactive_since_ = clock_.get_steady_time();
}

void JobProgressMonitor::poll_all_sequences(const NodeIds& allocated_nodes) {
  const Job& job = state_.jobs[job_index_];
  for (std::uint32_t index = 0; index < sequences_.size(); ++index) {
    poll_sequence(index);
    SequenceProgress& progress = sequences_[index];
    progress.has_finished_while_running = progress.state == State::finished;
    if (job.is_wide() && !std::ranges::binary_search(allocated_nodes, job.sequences[index].nodes[0])) {
      if (progress.state == State::active) progress.state = State::unresponsive;
      if (index == 0) is_batch_host_lost_ = true;  // Slurm keeps the job running without the node that ran srun
    }
    if (progress.state == State::active && index < first_active_index_) {  // a record arrived after its deadline
      first_active_index_ = index;
      inactive_since_.reset();
    }
  }
  poll_first_active_sequence();
}

bool JobProgressMonitor::is_stalled() const {
  if (is_batch_host_lost_) return true;
  if (!inactive_since_) return false;
  const auto is_finished = [](const SequenceProgress& progress) { return progress.state == State::finished; };
  if (!std::ranges::all_of(sequences_, is_finished)) return true;
  // If the batch host of a wide job has died and Slurm has not detected it, the job outlives its sequences.
  return sequences_.size() > 1 && clock_.get_steady_time() - *inactive_since_ >= kJobEndTimeout;
}

}  // namespace slurm_rt
