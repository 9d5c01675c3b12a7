// The memory that the workers share with the supervisor. Unlike a pipe, it does not wake the supervisor for each
// result.
#pragma once

#include <sys/mman.h>
#include <sys/types.h>

#include <atomic>
#include <span>

#include "slurm_rt/base/clock.h"
#include "slurm_rt/base/error.h"
#include "slurm_rt/health/check_result.h"

namespace slurm_rt::health {

template <std::size_t Capacity>
struct FixedString {
  std::size_t size;
  std::array<char, Capacity> bytes;

  void set_text(std::string_view text) { size = text.copy(bytes.data(), Capacity); }
  [[nodiscard]] std::string get_text() const { return {bytes.data(), std::min(size, Capacity)}; }
};

// The progress and the result of one check.
struct ResultSlot {
  enum class State { pending, running, done, aborted };

  std::atomic<State> state;
  pid_t worker_pid;
  SteadyTime start_time;
  SteadyTime end_time;
  CheckStatus status;
  bool timed_out;
  bool is_partial;
  bool has_saved_state;
  FixedString<120> wait_target;
  FixedString<512> message;

  // Only one of the worker (`done`) and the supervisor (`aborted`) succeeds, and that one supplies the result.
  bool try_finish(State final_state) {
    State expected = State::running;
    return state.compare_exchange_strong(expected, final_state);
  }
};

// One zero-filled mapping. The saved states are stored apart from the slots, so unused ones allocate no pages.
class SharedResultTable {
 public:
  using SavedState = FixedString<4088>;

  explicit SharedResultTable(std::size_t check_count)
      : size_(sizeof(*next_index) + check_count * (sizeof(ResultSlot) + sizeof(SavedState))) {
    void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw SystemError("cannot map shared memory for the check results: {}", format_errno());
    static_assert(alignof(ResultSlot) == alignof(std::size_t), "the arrays are adjacent, without padding");
    next_index = static_cast<std::atomic<std::size_t>*>(memory);
    slots = {reinterpret_cast<ResultSlot*>(next_index + 1), check_count};
    saved_states = {reinterpret_cast<SavedState*>(slots.data() + check_count), check_count};
  }
  SharedResultTable(const SharedResultTable&) = delete;
  SharedResultTable& operator=(const SharedResultTable&) = delete;
  ~SharedResultTable() { munmap(next_index, size_); }

  std::atomic<std::size_t>* next_index;  // of the first check that no worker has claimed
  std::span<ResultSlot> slots;
  std::span<SavedState> saved_states;

 private:
  std::size_t size_;
};

}  // namespace slurm_rt::health
