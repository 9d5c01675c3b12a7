#include "slurm_rt/journal/run.h"

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"

namespace slurm_rt {

Run::Run(RunState state, std::optional<Journal> journal, std::vector<RunObserver*> observers,
         HistoryLookup history_lookup, Clock& clock)
    : state_(std::move(state)),
      journal_(std::move(journal)),
      observers_(std::move(observers)),
      history_lookup_(std::move(history_lookup)),
      clock_(clock) {}

void Run::emit_locked(Event event) {
  try {
    if (journal_ && journal_error_.empty()) journal_->append(event);
  } catch (const SystemError& error) {
    journal_error_ = fmt::format("{}; free space in the run directory, then resume", error.what());
  }
  for (RunObserver* observer : observers_) observer->on_event(event, state_);
  state_.apply_event(std::move(event));
}

void Run::emit_event(Event event) {
  const std::lock_guard lock(mutex_);
  emit_locked(std::move(event));
}

void Run::sync() {
  const std::lock_guard lock(mutex_);
  if (!journal_error_.empty()) throw SystemError("{}", journal_error_);
  if (journal_) journal_->sync();
}

std::uint32_t Run::add_cluster(ClusterPlanned planned) {
  const std::lock_guard lock(mutex_);
  emit_locked(std::move(planned));
  return state_.clusters.size() - 1;
}

const ClusterState& Run::get_cluster(std::uint32_t index) const {
  const std::lock_guard lock(mutex_);
  return state_.clusters.at(index);
}

std::uint32_t Run::get_cluster_count() const {
  const std::lock_guard lock(mutex_);
  return state_.clusters.size();
}

void Run::publish_notice(std::string_view message) {
  const std::lock_guard lock(mutex_);
  for (RunObserver* observer : observers_) observer->on_notice(message);
}

void Run::poll_cancel_and_notify() {
  std::error_code ignored;
  if (journal_ && fs::remove(get_directory().get_cancel_request_path(), ignored)) cancel();
  const std::lock_guard lock(mutex_);
  for (RunObserver* observer : observers_) observer->on_tick();
}

void Run::cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
}

bool Run::is_aborted() const {
  const std::lock_guard lock(mutex_);
  return !journal_error_.empty() || get_interrupt_count() > 0 || is_cancelled_;
}

std::optional<StopReason> Run::get_stop_reason() const {
  const std::lock_guard lock(mutex_);
  const auto& deadline = state_.info.settings.deadline;
  if (!journal_error_.empty()) return StopReason::journal_write_failed;
  if (get_interrupt_count() > 0) return StopReason::interrupted;
  if (deadline && clock_.get_steady_time() - start_time_ >= *deadline) return StopReason::deadline_passed;
  if (is_cancelled_) return StopReason::cancelled;
  return std::nullopt;
}

std::string Run::format_stop_reason() const {
  const auto reason = get_stop_reason();
  if (!reason) return "";
  switch (*reason) {
    case StopReason::journal_write_failed:
      return "the journal could not be written";
    case StopReason::interrupted:
      return "the run was interrupted";
    case StopReason::deadline_passed:
      return fmt::format("the deadline of {} passed",
                         format_duration(state_.info.settings.deadline.value_or(Duration())));
    case StopReason::cancelled:
      return "the run was cancelled";
  }
  std::unreachable();
}

RunState Run::finish() {
  emit_event(RunEnded{.time = clock_.get_wall_time(),
                      .interrupted = get_interrupt_count() > 0 || is_cancelled_,
                      .failure = journal_error_});
  journal_.reset();
  return std::move(state_);
}

}  // namespace slurm_rt
