// Adds MOCK_SLURM_CLOCK_OFFSET seconds to the wall clock. Preloaded into the processes of a node with `clock_offset`.
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

#pragma GCC visibility push(default)
// Only the symbols have libc's names, because libc declares these functions with conflicting attributes.
// NOLINTBEGIN(misc-use-internal-linkage): they are exported under those names
int get_shifted_timespec(clockid_t clock, timespec* now) __asm__("clock_gettime");
int get_shifted_timeval(timeval* now, void* zone) __asm__("gettimeofday");
time_t get_shifted_seconds(time_t* result) __asm__("time");
// NOLINTEND(misc-use-internal-linkage)
#pragma GCC visibility pop

int get_shifted_timespec(clockid_t clock, timespec* now) {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, now));
  const char* offset = std::getenv("MOCK_SLURM_CLOCK_OFFSET");
  if (result == 0 && offset != nullptr && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec += std::strtol(offset, nullptr, 10);
  }
  return result;
}

int get_shifted_timeval(timeval* now, void* /*zone*/) {
  timespec shifted{};
  const int result = get_shifted_timespec(CLOCK_REALTIME, &shifted);
  if (now != nullptr) *now = {.tv_sec = shifted.tv_sec, .tv_usec = shifted.tv_nsec / 1000};
  return result;
}

time_t get_shifted_seconds(time_t* result) {
  timespec shifted{};
  get_shifted_timespec(CLOCK_REALTIME, &shifted);
  if (result != nullptr) *result = shifted.tv_sec;
  return shifted.tv_sec;
}
