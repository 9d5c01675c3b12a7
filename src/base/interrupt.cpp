#include "slurm_rt/base/interrupt.h"

#include <atomic>
#include <csignal>

namespace slurm_rt {
namespace {

std::atomic<int> interrupt_count{0};

}  // namespace

void install_interrupt_handlers() {
  struct sigaction count_action{};
  count_action.sa_handler = [](int) { ++interrupt_count; };
  count_action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &count_action, nullptr);
  sigaction(SIGTERM, &count_action, nullptr);

  std::signal(SIGPIPE, SIG_IGN);

  struct sigaction inherited_hangup_action{};
  sigaction(SIGHUP, nullptr, &inherited_hangup_action);
  if (inherited_hangup_action.sa_handler != SIG_IGN)
    sigaction(SIGHUP, &count_action, nullptr);  // nohup must keep working
}

int get_interrupt_count() {
  return interrupt_count;
}

}  // namespace slurm_rt
