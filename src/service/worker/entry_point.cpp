#include "slurm_rt/service/worker/entry_point.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/interrupt.h"
#include "slurm_rt/service/protocol/unix_user.h"
#include "slurm_rt/slurm/libslurm_controller.h"
#include "worker.h"

namespace slurm_rt::service {
namespace {

void drop_privileges(const UnixUser& account) {
  const pid_t parent_pid = getppid();
  // The user must not inherit a file descriptor or the terminal from whoever started the service.
  closefrom(STDERR_FILENO + 1);
  if (const FileDescriptor terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC)); terminal) ioctl(terminal.get(), TIOCNOTTY);
  const uid_t uid = account.uid;
  const gid_t gid = account.gid;
  if (geteuid() == 0 &&
      (initgroups(account.name.c_str(), gid) != 0 || setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0))
    throw SystemError("cannot become {}: {}", account.name, format_errno());
  if (geteuid() != uid || setuid(0) == 0) throw SystemError("cannot drop root privileges for {}", account.name);
  // If the daemon is killed, this process still cancels its jobs. A change of user clears the parent-death signal.
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent_pid || chdir("/") != 0)
    throw SystemError("the service has exited");
}

// Uses no run directory, which may be full or missing.
void cancel_own_jobs(const WorkerRequest& request) {
  LibslurmController controller(request.address, request.mock_file);
  // Also waits for the epilogs, so that the nodes are idle for the next batch.
  const auto deadline = SteadyClock::now() + std::chrono::seconds(15);
  for (Duration interval(50);; interval *= 2) {
    std::size_t active_count = 0;
    bool is_any_completing = false;
    for (const SlurmJob& job : controller.load_jobs()) {
      if (job.name != kJobName) continue;
      if (job.completing) is_any_completing = true;
      if (job.has_ended()) continue;
      controller.cancel_job(job.id);
      ++active_count;
      send_heartbeat();
    }
    const bool has_timed_out = SteadyClock::now() >= deadline;
    if (active_count == 0 && (!is_any_completing || has_timed_out)) return;
    if (has_timed_out) throw SystemError("{} did not end when cancelled", format_count(active_count, "job"));
    std::this_thread::sleep_for(std::min(interval, Duration(1000)));
  }
}

WorkerResponse handle_request(const WorkerRequest& request, const RunStorageCallbacks& storage) {
  const ServiceSiteConfig config = parse_service_site_config(request.site_text, request.site_file);
  const WorkerRequestHandler handler(request, config, storage);
  switch (request.kind) {
    case WorkerRequest::Kind::query_batch_size:
      return handler.query_batch_size();
    case WorkerRequest::Kind::sweep:
      return handler.run_sweep();
    case WorkerRequest::Kind::plan_return:
      return handler.plan_return();
    case WorkerRequest::Kind::retest:
      return handler.run_retest();
    case WorkerRequest::Kind::check_config:
      check_config(request, config);
      break;
    case WorkerRequest::Kind::cancel_jobs:
      cancel_own_jobs(request);
      break;
  }
  return {.is_finished = true};
}

}  // namespace

void send_heartbeat() {
  std::ignore = write(STDOUT_FILENO, "\n", 1);
}

int run_worker(const RunStorageCallbacks& storage) {
  const WorkerRequest request = decode_worker_request(read_file("/proc/self/fd/0", 1UZ << 28));
  drop_privileges(find_account(request.user));
  install_interrupt_handlers();
  WorkerResponse response;
  try {
    response = handle_request(request, storage);
  } catch (const Error& error) {
    response.error = join(split(error.what(), "\n"), "; ");
  }
  write_all(STDOUT_FILENO, "\n" + encode_worker_response(response), "the worker response");
  return 0;
}

}  // namespace slurm_rt::service
